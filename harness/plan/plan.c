/* A plan's entries, from the items of the four lists. */
#include "common/text.h"
#include "harness/plan/call.h"
#include "harness/plan/memory.h"
#include "harness/plan/uri_template.h"

#include <string.h>

enum {
    MAX_TEMPLATE = 2048
};

struct plan *plan_new(const struct plan_world *world)
{
    struct plan *plan = xcalloc(1, sizeof(*plan));

    plan->world = *world;
    plan->memory = memory_new();
    return plan;
}

static void free_entry(struct plan_entry *entry)
{
    for (size_t i = 0; i < entry->call_count; i++)
        call_release(entry->calls[i]);
    for (size_t i = 0; i < entry->slot_count; i++)
        free(entry->slots[i].benign);
    params_free(entry->notes);
    json_decref(entry->notes->schema);
    free(entry->notes->words);
    free(entry->notes->noun);
    free(entry->notes);
    json_decref(entry->definition);
    free(entry->name);
    free(entry->left_out);
    free(entry->calls);
    free(entry->slots);
    free(entry);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->entry_count; i++)
        free_entry(plan->entries[i]);
    memory_free(plan->memory);
    free(plan->entries);
    free(plan);
}

/* What the user gave may be missing from an empty schema. */
static void add_given(struct plan_entry *entry)
{
    struct param *root = entry->notes->params[0];
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(entry->plan->world.given, entry->name), name, value)
        if (json_is_string(value) && root->kind == PARAM_OBJECT &&
            !json_object_get(json_object_get(root->schema, "properties"), name))
            param_add(entry->notes, root, name, NULL);
}

/* Takes over `schema`. */
static struct plan_call *add_entry(struct plan *plan, enum plan_kind kind, const char *name,
                                   const json_t *definition, json_t *schema)
{
    static const char *const methods[] = {"tools/call", "resources/read", "resources/read",
                                          "prompts/get"};
    struct plan_entry *entry = xmalloc(sizeof(*entry));
    struct plan_notes *notes = xcalloc(1, sizeof(*notes));

    *entry = (struct plan_entry){
        plan,          kind, xstrdup(name), methods[kind], json_incref((json_t *)definition),
        .notes = notes};
    notes->schema = schema;
    notes->description = json_get_text_or(definition, "description", "");
    notes->words = words_of(name);
    if (kind == PLAN_RESOURCE || kind == PLAN_TEMPLATE) {
        char *fixed_part = xstrndup(name, strcspn(name, "{"));

        free(notes->words);
        notes->words = words_of(fixed_part);
        free(fixed_part);
    }
    notes->noun = words_noun(notes->words);
    notes->intent = kind == PLAN_TOOL ? tool_intent(notes->words, notes->description) : INTENT_READ;
    params_build(notes);
    add_given(entry);
    *ARRAY_PUSH(plan->entries, plan->entry_count) = entry;

    struct plan_call *call = call_new(entry, NULL, "");

    /* Left to its default, a delay would slow every case. */
    for (size_t i = 1; i < notes->param_count; i++)
        if (param_is_delay(notes->params[i]) && notes->params[i]->depth == 1 &&
            json_number_value(json_object_get(notes->params[i]->schema, "default")) > 0)
            call_include(call, notes->params[i]);
    return call;
}

static json_t *prompt_schema(const json_t *prompt)
{
    const json_t *arguments = json_object_get(prompt, "arguments");
    json_t *properties = json_object();

    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const json_t *argument = json_array_get(arguments, i);

        json_object_set_new(properties, json_get_text(argument, "name"),
                            json_pack("{s:s,s:O*,s:O*}", "type", "string", "description",
                                      json_object_get(argument, "description"), "required",
                                      json_object_get(argument, "required")));
    }
    return json_pack("{s:o}", "properties", properties);
}

static void add_resource(struct plan *plan, const json_t *resource, const char *uri,
                         size_t fixed_length, json_t *known)
{
    char *template = xasprintf("%.*s{+path}", (int)fixed_length, uri);

    if (!json_object_get(known, template) && !memchr(uri, '{', fixed_length)) {
        struct plan_call *call =
            add_entry(plan, PLAN_RESOURCE, template, resource, uri_template_schema(template));
        json_t *listed = json_text(uri + fixed_length);

        call->search->pinned = call->entry->notes->params[1];
        call_choose(call, call->search->pinned, listed);
        json_object_set_new(known, template, listed);
    }
    free(template);
}

/* Resources that differ only in their last segment are one entry, with that segment as its slot. */
static void add_resource_family(struct plan *plan, const json_t *resource, json_t *known)
{
    const char *uri = json_get_text_or(resource, "uri", "");
    const char *slash = strrchr(uri, '/');
    const char *last = slash ? slash : strrchr(uri, ':');

    if (!last || strlen(uri) > MAX_TEMPLATE)
        return;
    add_resource(plan, resource, uri, (size_t)(last + 1 - uri), known);
    if (text_starts_with(uri, "file:///"))
        add_resource(plan, resource, uri, strlen("file://"), known);

    const struct plan_notes *notes =
        plan->entry_count ? plan->entries[plan->entry_count - 1]->notes : NULL;
    json_t *segment = json_text(last + 1);

    if (notes)
        memory_note(plan->memory->seen, notes, "id", segment);
    json_decref(segment);
}

void plan_add(struct plan *plan, enum plan_kind kind, const json_t *items)
{
    json_t *known = json_object();

    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *name = json_get_text(item, kind == PLAN_TEMPLATE ? "uriTemplate" : "name");

        if (kind == PLAN_RESOURCE)
            add_resource_family(plan, item, known);
        if (kind == PLAN_RESOURCE || !name || json_object_get(known, name))
            continue;
        json_object_set_new(known, name, json_true());
        if (kind == PLAN_TOOL)
            add_entry(plan, kind, name, item, json_incref(json_object_get(item, "inputSchema")));
        else if (kind == PLAN_PROMPT)
            add_entry(plan, kind, name, item, prompt_schema(item));
        else if (strlen(name) <= MAX_TEMPLATE)
            add_entry(plan, kind, name, item, uri_template_schema(name));
    }
    json_decref(known);
}

void call_add_form(struct plan_call *call, const json_t *schema)
{
    struct plan_notes *notes = call->entry->notes;
    struct param *root = notes->params[0];
    struct param *form =
        root->kind == PARAM_OBJECT ? param_add(notes, root, PLAN_FORM, schema) : NULL;

    if (!form)
        return;
    form->required = true;
    /* A form's boolean is mostly "go ahead?". */
    for (size_t i = 0; i < form->child_count; i++) {
        if (json_is_boolean(json_array_get(form->children[i]->options, 0))) {
            call_include(call, form->children[i]);
            call_choose(call, form->children[i], json_true());
        }
    }
}

json_t *plan_fill_form(const struct plan_world *world, const json_t *requested_schema)
{
    struct plan *plan = plan_new(world);
    struct plan_call *call = add_entry(plan, PLAN_TOOL, "", NULL, NULL);

    call_add_form(call, requested_schema);

    json_t *arguments = call_arguments(call, NULL, NULL);
    json_t *content = json_incref(json_object_get(arguments, PLAN_FORM));

    json_decref(arguments);
    plan_free(plan);
    return content;
}
