/* Reads every page of a list. */
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "harness/client/internal.h"

enum {
    MAX_PAGES = 10000
};
#define MAX_LIST_BYTES (2 * CLIENT_MESSAGE_LIMIT)

static const struct list_kind {
    const char *method;
    const char *member;
    const char *identifier;
    const char *capability;
} kinds[] = {
    [LIST_TOOLS] = {"tools/list", "tools", "name", "tools"},
    [LIST_RESOURCES] = {"resources/list", "resources", "uri", "resources"},
    [LIST_TEMPLATES] = {"resources/templates/list", "resourceTemplates", "uriTemplate",
                        "resources"},
    [LIST_PROMPTS] = {"prompts/list", "prompts", "name", "prompts"},
};

/* A page that comes again adds nothing, but two different items of one name both stay. */
static void add_items(const struct list_kind *kind, const json_t *page, json_t *seen,
                      struct listing *listing)
{
    json_t *item;
    size_t index;

    json_array_foreach (json_object_get(page, kind->member), index, item) {
        const char *name = json_get_text(item, kind->identifier);

        if (!name) {
            listing->cut_because = "an entry of the list has no name";
        } else if (!json_equal(json_object_get(seen, name), item)) {
            json_object_set(seen, name, item);
            json_array_append(listing->items, item);
        }
    }
    listing->public_cache |= text_equal(json_get_text(page, "cacheScope"), "public");
}

static bool is_not_offered(const struct call *call)
{
    return call_error_code(call) == RPC_UNKNOWN_METHOD ||
           (call->outcome == CALL_REJECTED &&
            (call->http_status == 404 || call->http_status == 405));
}

/* The params that ask for the next page, or NULL at the end. */
static json_t *next_page(const json_t *page, json_t *cursors, size_t bytes, struct listing *listing)
{
    const char *cursor = json_get_text(page, "nextCursor");

    if (!cursor)
        return NULL;
    if (json_object_get(cursors, cursor)) {
        listing->cut_because = "the server repeated a page cursor";
        return NULL;
    }
    if (json_object_size(cursors) >= MAX_PAGES || bytes > MAX_LIST_BYTES) {
        listing->cut_because = "the list passed the limit of 10,000 pages or 64 MiB";
        return NULL;
    }
    json_object_set_new(cursors, cursor, json_true());
    return json_pack("{s:s}", "cursor", cursor);
}

bool client_list(struct client *client, enum client_list which, struct listing *listing,
                 struct error *error)
{
    const struct list_kind *kind = &kinds[which];
    bool declared = json_object_get(client->server.capabilities, kind->capability);
    json_t *seen = json_object();
    json_t *cursors = json_object();
    size_t bytes = 0;
    bool ok = true;

    *listing = (struct listing){.items = json_array()};
    /* Tools are asked for even if undeclared, since servers often forget to declare them. */
    for (json_t *params = declared || which == LIST_TOOLS ? json_object() : NULL; params;) {
        struct call *call = client_request(client, kind->method, params, NULL);

        params = NULL;
        if (call->outcome == CALL_RESULT) {
            listing->offered = true;
            bytes += call->raw.length;
            add_items(kind, call->result, seen, listing);
            params = next_page(call->result, cursors, bytes, listing);
        } else if (listing->offered) {
            listing->cut_because = "a later page of the list could not be read";
        } else if (!is_not_offered(call) && (declared || call->outcome != CALL_ERROR)) {
            ok = fail(error, "%s failed: %s", kind->method, call_summary(call));
        }
        call_free(call);
    }
    if (which == LIST_TOOLS && client->options.url)
        client_learn_mirrored_headers(client, listing->items);
    json_decref(cursors);
    json_decref(seen);
    return ok;
}
