/* What the code-injection checks need to know about the tool that they are sent to. */
#include "common/text.h"
#include "harness/inject/source.h"
#include "harness/plan/param.h"

/* The first {placeholder} that the documentation shows. */
INJECT_EXPANDER(expand_described_field)
{
    static struct finder placeholder = {"\\{([a-z_]\\w{0,40})[}.!:\\[]"};
    const struct param *param = c->slot->param;
    char *text = xasprintf("%s %s %s", param_description(param),
                           json_get_text_or(param->schema, "default", ""),
                           json_get_text_or(c->slot->entry->definition, "description", ""));
    json_t *matches = finder_all(&placeholder, text);
    const char *name = match_group(json_array_get(matches, 0), 1);
    bool fits = buf_append_text(out, *name ? name : "user");

    json_decref(matches);
    free(text);
    return fits;
}

INJECT_EXPANDER(expand_sibling_field)
{
    const struct plan_entry *entry = c->slot->entry;

    for (const struct plan_slot *other = entry->slots; other < entry->slots + entry->slot_count;
         other++)
        if (!text_equal(other->pointer, c->slot->pointer) && words_harmless(other->param->name))
            return buf_append_text(out, other->param->name);
    return buf_append_text(out, "name");
}

INJECT_EXPANDER(expand_nothing)
{
    return buf_append_text(out, "");
}

static bool runs_code_by_design(const struct plan_slot *slot)
{
    const char *words = slot->entry->notes->words;

    return slot->role == PLAN_ROLE_CODE &&
           words_find(words, "run execute exec eval evaluate repl") &&
           words_find(words, "code script snippet javascript js node python py browser page");
}

const struct inject_source source_code = {
    .variables =
        (const struct inject_variable[]){
            {"described_field", "the first {placeholder} in the tool's description, or \"user\"",
             NULL, expand_described_field},
            {"sibling_field", "the name of another parameter, or \"name\"", NULL,
             expand_sibling_field},
            /* Such tools often run every call from one temporary file, so these cases go alone. */
            {"if_code_runner",
             "nothing; the payload is sent only if the tool is named as one that runs code", NULL,
             expand_nothing, .shared = true, .applies = runs_code_by_design},
            {0},
        },
};
