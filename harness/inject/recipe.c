#include "harness/inject/recipe.h"

#include "common/text.h"

#include <stdio.h>
#include <string.h>

#define MAX_RULES 16

const struct field recipe_fields[] = {
    {"cases", FIELD_ARRAY, NULL, true}, {"when", FIELD_OBJECT},
    {"subsumed_by", FIELD_TEXTS},       {"capability", FIELD_BOOLEAN},
    {"after_scouts", FIELD_BOOLEAN},    {0},
};

/* One group of a file that is being loaded. */
struct loader {
    struct recipe *recipe;
    struct jsonfile *file;
    struct error *error;
    char pointer[32];
    struct group *group;
    json_t *payloads, *each, *evidence;
    const char *with;
};

#define WHOLE SIZE_MAX

static bool refuse(struct loader *loader, const char *key, size_t index, const char *cause)
{
    char *place = index == WHOLE ? xasprintf("%s/%s", loader->pointer, key)
                                 : xasprintf("%s/%s/%zu", loader->pointer, key, index);

    jsonfile_fail(loader->file, place, loader->error, "%s", cause);
    free(place);
    return false;
}

static bool vet(const struct text_template *parsed, struct error *error)
{
    struct buf text = BUF_INIT(TEMPLATE_LIMIT);

    template_describe(parsed, &text, NULL);

    bool ok = !text.overflowed || fail(error, "is longer than %zu bytes", text.limit);

    for (const struct inject_source *const *source = inject_sources; ok && *source; source++)
        ok = !(*source)->vet || (*source)->vet(buf_text(&text), error);
    buf_free(&text);
    return ok;
}

static struct text_template *compile(struct loader *loader, const char *key, size_t index,
                                     const char *text, struct text_template *each)
{
    struct recipe *recipe = loader->recipe;
    struct error cause;
    struct text_template *parsed = template_parse(text, each, &cause);
    bool is_sent = !text_equal(key, "evidence");

    if (parsed)
        *ARRAY_PUSH(recipe->templates, recipe->template_count) = parsed;
    if (parsed && (!is_sent || vet(parsed, &cause)))
        return parsed;
    refuse(loader, key, index, cause.text);
    return NULL;
}

static bool load_rule(struct loader *loader, size_t index, const char *text)
{
    struct evidence_rule *rule = ARRAY_PUSH(loader->group->rules, loader->group->rule_count);
    size_t length = strcspn(text, ":");
    struct error cause;

    rule->name = xstrndup(text, length);
    rule->written = text + length + (text[length] == ':');
    if (!registry_find(NAME_EVIDENCE, rule->name, rule->written, &rule->offer, &cause))
        return refuse(loader, "evidence", index, cause.text);
    rule->argument = compile(loader, "evidence", index, rule->written, NULL);
    return rule->argument != NULL;
}

static bool load_payload(struct loader *loader, size_t index, size_t each_index)
{
    struct recipe *recipe = loader->recipe;
    const char *each_text = json_string_value(json_array_get(loader->each, each_index));
    const char *text = json_string_value(json_array_get(loader->payloads, index));
    struct text_template *each = NULL;

    if (recipe->payload_count == RECIPE_MAX_PAYLOADS)
        return jsonfile_fail(loader->file, loader->pointer, loader->error,
                             "a check may have %d payloads at most", RECIPE_MAX_PAYLOADS);
    if (each_text && !(each = compile(loader, "each", each_index, each_text, NULL)))
        return false;

    struct payload *payload = ARRAY_PUSH(recipe->payloads, recipe->payload_count);

    payload->group = loader->group;
    payload->depth = index == 0 ? DEPTH_LEADS : DEPTH_ALL;
    payload->value = compile(loader, "payloads", index, text, each);
    if (!payload->value)
        return false;
    if (each && !template_uses_each(payload->value))
        return refuse(loader, "payloads", index, "must hold {each}, since its group has that list");
    if (loader->with)
        payload->with = compile(loader, "with", WHOLE, loader->with, each);
    return !loader->with || payload->with;
}

static bool load_group(struct loader *loader)
{
    const struct field fields[] = {
        {"payloads", FIELD_TEXTS, &loader->payloads, true},
        {"each", FIELD_TEXTS, &loader->each},
        {"with", FIELD_TEXT, &loader->with},
        {"evidence", FIELD_TEXTS, &loader->evidence, true},
        {"proves", FIELD_TEXT, &loader->group->proves},
        {0},
    };
    size_t index;
    json_t *item;

    if (!jsonfile_read(loader->file, loader->pointer, fields, loader->error))
        return false;
    if (json_array_size(loader->payloads) == 0)
        return refuse(loader, "payloads", WHOLE, "must not be empty");
    if (loader->each && json_array_size(loader->each) == 0)
        return refuse(loader, "each", WHOLE, "must not be empty");
    if (json_array_size(loader->evidence) == 0 || json_array_size(loader->evidence) > MAX_RULES)
        return refuse(loader, "evidence", WHOLE, "must list 1 to 16 kinds of evidence");
    json_array_foreach (loader->evidence, index, item) {
        if (!load_rule(loader, index, json_string_value(item)))
            return false;
    }
    json_array_foreach (loader->payloads, index, item) {
        for (size_t each = 0; each == 0 || each < json_array_size(loader->each); each++) {
            if (!load_payload(loader, index, each))
                return false;
        }
    }
    return true;
}

bool recipe_load(struct check *check, struct jsonfile *file, struct error *error)
{
    struct recipe *recipe = check->compiled = xcalloc(1, sizeof(*recipe));
    size_t cases = json_array_size(json_object_get(check->json, "cases"));
    size_t gates = json_object_get(check->json, "when") != NULL;

    if (cases == 0 || cases >= RECIPE_MAX_GROUPS)
        return jsonfile_fail(file, "/cases", error, "must hold 1 to %d groups of payloads",
                             RECIPE_MAX_GROUPS - 1);
    if (!check->cause)
        check->cause = check->class_name;
    recipe->subsumed_by = json_object_get(check->json, "subsumed_by");
    recipe->capability = json_is_true(json_object_get(check->json, "capability"));
    recipe->after_scouts = json_is_true(json_object_get(check->json, "after_scouts"));
    for (size_t i = 0; i < gates + cases; i++) {
        struct loader loader = {recipe, file, error, "/when", &recipe->groups[i]};

        recipe->group_count++;
        loader.group->is_gate = i < gates;
        if (i >= gates)
            snprintf(loader.pointer, sizeof(loader.pointer), "/cases/%zu", i - gates);
        if (!load_group(&loader))
            return false;
    }
    return true;
}

void recipe_unload(void *compiled)
{
    struct recipe *recipe = compiled;

    for (struct group *group = recipe->groups; group < recipe->groups + recipe->group_count;
         group++) {
        for (size_t i = 0; i < group->rule_count; i++)
            free(group->rules[i].name);
        free(group->rules);
    }
    for (size_t i = 0; i < recipe->template_count; i++)
        template_free(recipe->templates[i]);
    free(recipe->templates);
    free(recipe->payloads);
    free(recipe);
}

static const char *bind_evidence(struct group *group, const struct scan *scan)
{
    const char *missing = NULL;
    bool any = false;

    for (struct evidence_rule *rule = group->rules; rule < group->rules + group->rule_count;
         rule++) {
        missing = template_bind(rule->argument, scan, &(struct template_traits){0});
        if (missing)
            rule->offer = (struct offer){0};
        else
            missing = registry_choose(NAME_EVIDENCE, rule->name, rule->written, scan, &rule->offer);
        any |= !missing;
    }
    return any ? NULL : missing;
}

const char *recipe_bind(struct recipe *recipe, const struct scan *scan)
{
    const char *unseen[RECIPE_MAX_GROUPS];
    bool has_first[2] = {false}; /* among the cases, and in the gate */

    for (size_t i = 0; i < recipe->group_count; i++)
        unseen[i] = bind_evidence(&recipe->groups[i], scan);
    for (size_t i = 0; i < recipe->payload_count; i++) {
        struct payload *payload = &recipe->payloads[i];

        payload->missing = template_bind(payload->value, scan, &payload->traits);
        if (!payload->missing && payload->with)
            payload->missing = template_bind(payload->with, scan, &payload->traits);
        if (!payload->missing)
            payload->missing = unseen[payload->group - recipe->groups];
        if (!payload->missing && !has_first[payload->group->is_gate]) {
            has_first[payload->group->is_gate] = true;
            payload->depth = DEPTH_FIRST;
        }
    }
    /* Without its gate, the other groups of a check are never sent. */
    return has_first[recipe->groups[0].is_gate] ? NULL : recipe->payloads[0].missing;
}

static void explain_template(const struct text_template *parsed, const char *before,
                             struct buf *out, struct strlist *glossary)
{
    struct buf text = BUF_INIT(TEMPLATE_LIMIT);

    template_describe(parsed, &text, glossary);

    char *line = text_printable(buf_text(&text));

    buf_printf(out, "%s%s", before, line);
    free(line);
    buf_free(&text);
}

static void explain_group(const struct group *group, struct buf *out, struct strlist *glossary)
{
    buf_append_text(out, group->is_gate ? "First, to see where the others apply; seen by"
                                        : "Payloads proved by");
    for (size_t i = 0; i < group->rule_count; i++) {
        const struct evidence_rule *rule = &group->rules[i];

        buf_printf(out, "%s %s", i ? "," : "", rule->name);
        explain_template(rule->argument, *rule->written ? ":" : "", out, glossary);
        if (rule->offer.evidence) {
            char *line = xasprintf("%s: %s", rule->name, rule->offer.evidence->meaning);

            strlist_add_unique(glossary, line);
            free(line);
        }
    }
    buf_append_char(out, '\n');
}

void recipe_explain(const struct check *check, struct buf *out)
{
    const struct recipe *recipe = check->compiled;
    struct strlist glossary = {0};

    for (size_t i = 0; i < recipe->payload_count; i++) {
        const struct payload *payload = &recipe->payloads[i];

        if (i == 0 || payload->group != payload[-1].group)
            explain_group(payload->group, out, &glossary);
        explain_template(payload->value, "  ", out, &glossary);
        if (payload->with)
            explain_template(payload->with, "   and in another parameter: ", out, &glossary);
        buf_append_char(out, '\n');
    }
    strlist_sort(&glossary);
    buf_append_text(out, "Where\n");
    for (size_t i = 0; i < glossary.count; i++)
        buf_printf(out, "  %s\n", glossary.items[i]);
    strlist_free(&glossary);
}
