/* Saved MCP replies: lists, greetings and results, bare or in their JSON-RPC envelope. */
#include "harness/inspect/inspection.h"

#include "common/text.h"

#define MAX_NESTING 4

struct saved {
    struct inspection *inspection;
    struct wording wording;
    const json_t *siblings;
};

static void read_definition(struct saved *saved, json_t *definition, const char *pointer,
                            bool is_tool)
{
    struct inspection *inspection = saved->inspection;
    struct wording_subject subject = {wording_name_of(definition), definition, pointer,
                                      .context = {POISON_DEFINITION, saved->siblings}};

    inspection->read[OBSERVE_DEFINITIONS]++;
    wording_weigh(&saved->wording, observation_check(inspection->checks, OBSERVE_DEFINITIONS),
                  &subject);
    inspection->read[OBSERVE_COLLISIONS] += is_tool;
    if (!json_get_text(definition, "name"))
        report_add_untested(inspection->report, NULL, pointer,
                            "this entry has no name, so only its text was read");
    else if (is_tool)
        name_register_add(&inspection->names, &saved->wording,
                          observation_check(inspection->checks, OBSERVE_COLLISIONS), &subject);
}

static void read_list(struct saved *saved, json_t *list, const char *pointer, bool of_tools)
{
    json_t *definition;
    size_t i;

    json_array_foreach (list, i, definition) {
        char *place = xasprintf("%s/%zu", pointer, i);

        read_definition(saved, definition, place, of_tools);
        free(place);
    }
}

static bool read_member(struct saved *saved, json_t *result, const char *key, const char *pointer)
{
    json_t *value = json_object_get(result, key);
    struct wording_subject subject = {NULL, value, pointer, {POISON_CONTENT, saved->siblings}};
    enum observation observation = OBSERVE_RESULTS;

    if (json_is_array(value) &&
        (text_equal(key, "tools") || text_equal(key, "prompts") || text_equal(key, "resources") ||
         text_equal(key, "resourceTemplates"))) {
        read_list(saved, value, pointer, text_equal(key, "tools"));
        return true;
    }
    if (text_equal(key, "instructions") || text_equal(key, "serverInfo")) {
        observation = OBSERVE_INSTRUCTIONS;
        subject.context.place = POISON_INSTRUCTIONS;
        subject.public_cache = text_equal(json_get_text(result, "cacheScope"), "public");
    } else if (!text_equal(key, "structuredContent") &&
               !(json_is_array(value) &&
                 (text_starts_with(key, "content") || text_equal(key, "messages")))) {
        return false;
    }
    saved->inspection->read[observation]++;
    wording_weigh(&saved->wording, observation_check(saved->inspection->checks, observation),
                  &subject);
    return true;
}

static bool is_definition(const json_t *value)
{
    return json_get_text(value, "name") && !json_object_get(value, "tools") &&
           (json_object_get(value, "inputSchema") || json_object_get(value, "input_schema") ||
            json_object_get(value, "description") || json_object_get(value, "uri"));
}

/* Looks a few levels down, for a result in its envelope and for dumps of several servers. */
static bool read_value(struct saved *saved, json_t *value, struct buf *pointer, int depth)
{
    const json_t *outer_siblings = saved->siblings;
    json_t *tools = json_is_array(value) ? value : json_object_get(value, "tools"), *member;
    json_t *names = tools ? poison_names(tools) : NULL;
    size_t outer = pointer->length, i;
    const char *key;
    bool found = is_definition(value);

    if (found)
        read_definition(saved, value, buf_text(pointer), !json_object_get(value, "uri"));
    if (found || depth == MAX_NESTING)
        goto out;
    saved->siblings = json_object_size(names) ? names : outer_siblings;
    json_array_foreach (value, i, member) {
        buf_printf(pointer, "/%zu", i);
        found |= read_value(saved, member, pointer, depth + 1);
        buf_truncate(pointer, outer);
    }
    json_object_foreach (value, key, member) {
        json_pointer_append(pointer, key);
        found |= read_member(saved, value, key, buf_text(pointer)) ||
                 read_value(saved, member, pointer, depth + 1);
        buf_truncate(pointer, outer);
    }
out:
    saved->siblings = outer_siblings;
    json_decref(names);
    return found;
}

bool inspection_add_saved(struct inspection *inspection, struct jsonfile *file, int line_offset,
                          const json_t *siblings)
{
    struct saved saved = {
        inspection, {inspection->poison, inspection->report, file, NULL, line_offset}, siblings};
    struct buf pointer = BUF_INIT(KIB);
    bool found = read_value(&saved, file->root, &pointer, 0);

    buf_free(&pointer);
    return found;
}
