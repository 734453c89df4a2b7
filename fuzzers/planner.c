/* The planner, on hostile lists and replies. The input is an object with the four lists, "replies"
 * to give in turn, and a "form".
 * Parser: harness/plan/ */
#include "common/json.h"
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "harness/plan/plan.h"

#include <string.h>

#define HOST "outside.test"
#define MAX_REQUESTS 2000

struct script {
    const json_t *input;
    size_t turn;
    bool lists_values; /* an enum leaves no choice */
};

static void check_hosts(const json_t *value)
{
    const char *text = json_string_value(value);
    const char *name;
    json_t *member;

    FUZZ_PROPERTY(!text || !strstr(text, "://") || strstr(text, "://" HOST "/") ||
                      strstr(text, "://assay.invalid/") || text_starts_with(text, "file:///lab/"),
                  918, "a benign call names a host that the target supplied");
    for (size_t i = 0; i < json_array_size(value); i++)
        check_hosts(json_array_get(value, i));
    json_object_foreach ((json_t *)value, name, member)
        check_hosts(member);
}

static bool exchange(void *context, struct plan_request *requests, size_t count,
                     struct error *error)
{
    struct script *script = context;
    const json_t *replies = json_object_get(script->input, "replies");

    for (struct plan_request *request = requests; request < requests + count; request++) {
        if (!script->lists_values)
            check_hosts(json_object_get(request->params, "arguments"));
        if (json_array_size(replies) > 0)
            request->reply =
                json_incref(json_array_get(replies, script->turn % json_array_size(replies)));
        request->form = json_object_get(script->input, "form");
        script->turn++;
    }
    return script->turn < MAX_REQUESTS || fail(error, "enough");
}

static void fill_slots(const struct plan_entry *entry, const json_t *reply)
{
    for (size_t i = 0; i < entry->slot_count && i < 32; i++) {
        json_t *params = plan_slot_params(&entry->slots[i], "x", 1);

        plan_slot_put(&entry->slots[entry->slot_count - 1 - i], params, "y", 1);
        json_decref(plan_follow_ups(&entry->slots[i], params, reply));
        json_decref(params);
    }
}

static void plan_in(const struct plan_world *world, struct script script)
{
    static const char *const lists[] = {"tools", "resources", "templates", "prompts"};
    struct plan *plan = plan_new(world);

    for (enum plan_kind kind = PLAN_TOOL; kind <= PLAN_PROMPT; kind++)
        plan_add(plan, kind, json_object_get(script.input, lists[kind]));
    plan_find_controls(plan, exchange, &script, NULL);
    for (size_t i = 0; i < plan->entry_count; i++)
        fill_slots(plan->entries[i], json_at(script.input, "/replies/0"));
    json_decref(plan_fill_form(world, json_object_get(script.input, "form")));
    plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *input = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    char *text = input ? json_compact(input) : xstrdup("");
    struct script script = {input, 0, strstr(text, "\"enum\"") || strstr(text, "\"const\"")};

    plan_in(&(struct plan_world){"/lab/ws", "a.txt", "/home/u", "/srv", "b.txt", "c.txt", HOST},
            script);
    plan_in(&(struct plan_world){0}, script);
    free(text);
    json_decref(input);
    return 0;
}
