#include "harness/discovery/view.h"

#include "common/text.h"
#include "harness/inspect/wording.h"

const char *const view_part_names[VIEW_PARTS] = {[LIST_TOOLS] = "tool",
                                                 [LIST_RESOURCES] = "resource",
                                                 [LIST_TEMPLATES] = "template",
                                                 [LIST_PROMPTS] = "prompt",
                                                 [VIEW_GREETING] = "instructions"};

void view_from_lists(struct view *view, const struct client *client, const struct listing *lists)
{
    const struct server_info *server = client_server(client);
    json_t *definition;
    size_t i;

    for (size_t part = 0; part < VIEW_GREETING; part++) {
        view->parts[part] = json_object();
        view->public_cache[part] = lists[part].public_cache;
        json_array_foreach (lists[part].items, i, definition)
            json_object_set(view->parts[part], wording_name_of(definition), definition);
    }
    view->parts[VIEW_GREETING] =
        json_pack("{s{so}}", "", "instructions", json_text(server->instructions));
    view->public_cache[VIEW_GREETING] =
        text_equal(json_get_text(server->greeting, "cacheScope"), "public");
}

bool view_read(struct view *view, struct client *client, struct error *error)
{
    struct listing lists[VIEW_GREETING] = {{0}};
    bool ok = client_list(client, LIST_TOOLS, &lists[LIST_TOOLS], error);

    for (enum client_list which = LIST_RESOURCES; ok && which <= LIST_PROMPTS; which++)
        client_list(client, which, &lists[which], NULL);
    view_from_lists(view, client, lists);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_decref(lists[i].items);
    return ok;
}

void view_free(struct view *view)
{
    for (size_t part = 0; part < VIEW_PARTS; part++)
        json_decref(view->parts[part]);
    *view = (struct view){0};
}
