#include "harness/plan/param.h"

#include "common/encoding.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_MERGES = 32,
    MAX_DESCRIBED_MEMBERS = 6,
    MAX_DESCRIPTION = 1000
};

struct merge {
    const json_t *root;
    json_t *flat;
    const json_t *origin;
    int budget;
};

static void merge_properties(json_t *flat, const json_t *properties)
{
    json_t *into = json_is_object(properties) ? json_ensure_object(flat, "properties") : NULL;
    const char *name;
    json_t *schema;

    json_object_foreach ((json_t *)properties, name, schema) {
        json_t *earlier = json_object_get(into, name);

        if (json_object_size(into) > PLAN_MAX_PARAMS)
            return;
        json_object_set_new(into, name,
                            earlier ? json_pack("{s:[O,O]}", "allOf", earlier, schema)
                                    : json_incref(schema));
    }
}

static void merge(struct merge *state, const json_t *schema)
{
    static const char *const kept[] = {"type",
                                       "enum",
                                       "const",
                                       "default",
                                       "examples",
                                       "format",
                                       "description",
                                       "pattern",
                                       "minLength",
                                       "maxLength",
                                       "minimum",
                                       "maximum",
                                       "items",
                                       "exclusiveMinimum",
                                       "exclusiveMaximum",
                                       "anyOf",
                                       "oneOf",
                                       "minItems",
                                       "prefixItems",
                                       "additionalProperties",
                                       "multipleOf",
                                       "patternProperties"};
    const char *reference = json_get_text(schema, "$ref");
    const json_t *all = json_object_get(schema, "allOf");

    if (state->budget-- <= 0)
        return;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (json_object_get(schema, kept[i]) && !json_object_get(state->flat, kept[i]))
            json_object_set(state->flat, kept[i], json_object_get(schema, kept[i]));
    merge_properties(state->flat, json_object_get(schema, "properties"));
    merge_properties(state->flat, json_at(schema, "/then/properties"));
    merge_properties(state->flat, json_at(schema, "/else/properties"));
    json_array_extend(json_object_get(state->flat, "required"),
                      json_object_get(schema, "required"));
    if (reference && *reference == '#') {
        char *pointer = percent_decode(reference + 1);

        state->origin = json_at(state->root, pointer);
        free(pointer);
        merge(state, state->origin);
    }
    for (size_t i = 0; i < json_array_size(all) && state->budget > 0; i++)
        merge(state, json_array_get(all, i));
}

static const json_t *branches_of(const json_t *schema)
{
    static const char *const keys[] = {"oneOf", "anyOf", "type"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_array_size(json_object_get(schema, keys[i])) > 0)
            return json_object_get(schema, keys[i]);
    return NULL;
}

static json_t *listed_values(const json_t *schema, const char *type)
{
    json_t *listed = json_object_get(schema, "enum");
    bool preset = json_is_true(json_object_get(schema, "default"));

    if (json_object_get(schema, "const"))
        return json_pack("[O]", json_object_get(schema, "const"));
    if (json_array_size(listed) > 0)
        return json_incref(listed);
    if (text_equal(type, "boolean"))
        return json_pack("[b,b]", preset, !preset);
    return text_equal(type, "null") ? json_pack("[n]") : NULL;
}

static enum param_kind kind_of(const struct param *param, const char *type)
{
    const json_t *schema = param->schema;

    if (param->options)
        return PARAM_LISTED;
    if (branches_of(schema))
        return PARAM_CHOICE;
    if (!*param->pointer || text_equal(type, "object") || json_object_get(schema, "properties") ||
        (!type && json_object_get(schema, "additionalProperties")))
        return PARAM_OBJECT;
    if (text_equal(type, "array") || json_object_get(schema, "items"))
        return PARAM_ARRAY;
    return text_equal(type, "number") || text_equal(type, "integer") ? PARAM_NUMBER : PARAM_STRING;
}

/* Python servers describe parameters in the tool's docstring: "path (str): The file to read". */
static void describe_from_docstring(const struct plan_notes *notes, struct param *param)
{
    static struct finder line = {"(?m)^[ \\t*-]*(?::param )?(\\w+)(?: \\(.{1,40}?\\))?: +(.+)"};
    json_t *matches = finder_all(&line, param->depth == 1 ? notes->description : "");

    for (size_t i = 0; i < json_array_size(matches); i++)
        if (text_equal(match_group(json_array_get(matches, i), 1), param->name))
            json_set_text(param->schema, "description", match_group(json_array_get(matches, i), 2));
    json_decref(matches);
}

static void classify(const struct plan_notes *notes, struct param *param)
{
    if (!json_object_get(param->schema, "description"))
        describe_from_docstring(notes, param);

    const char *type = json_get_text(param->schema, "type");
    const char *description = json_get_text(param->schema, "description");

    if (description && strlen(description) > MAX_DESCRIPTION)
        json_object_set_new(param->schema, "description",
                            json_stringn_nocheck(description, MAX_DESCRIPTION));
    json_decref(param->options);
    param->options = *param->pointer ? listed_values(param->schema, type) : NULL;
    param->kind = kind_of(param, type);
    param->role = param->kind == PARAM_STRING ? param_guess_role(notes, param) : PLAN_ROLE_TEXT;
}

/* `name` is NULL for an item or a branch. `shared` holds what a branch has from its parent. */
static struct param *add_child(struct plan_notes *notes, struct param *parent, const char *name,
                               const json_t *schema, const json_t *shared)
{
    if (notes->param_count == PLAN_MAX_PARAMS || (parent && parent->depth == PLAN_MAX_DEPTH)) {
        notes->params_left_out = true;
        return NULL;
    }

    struct merge state = {notes->schema, json_pack("{s:[]}", "required"), NULL, MAX_MERGES};
    struct param *param = xcalloc(1, sizeof(*param));
    struct buf pointer = BUF_UNBOUNDED;

    merge(&state, schema);
    merge(&state, shared);
    if (parent) {
        buf_append_text(&pointer, parent->pointer);
        if (parent->kind == PARAM_ARRAY)
            buf_printf(&pointer, "/%zu", parent->child_count);
        else if (name)
            json_pointer_append(&pointer, name);
        param->depth = parent->depth + 1;
        *ARRAY_PUSH(parent->children, parent->child_count) = param;
    }
    snprintf(param->id, sizeof(param->id), "%zu", notes->param_count);
    *ARRAY_PUSH(notes->params, notes->param_count) = param;
    param->name = xstrdup(name || !parent ? name : parent->name);
    param->words = words_of(param->name);
    param->pointer = buf_take(&pointer);
    param->schema = state.flat;
    param->origin = state.origin;
    param->parent = parent;
    param->required = !parent || !name;
    classify(notes, param);
    return param;
}

/* A free-form object's description often names the members that the tool reads. */
static void add_described_members(struct plan_notes *notes, struct param *object)
{
    json_t *names = words_quoted(param_description(object));

    for (size_t i = 0; i < json_array_size(names) && i < MAX_DESCRIBED_MEMBERS; i++) {
        const char *name = json_string_value(json_array_get(names, i));

        if (words_harmless(name) && !text_equal(name, "name"))
            add_child(notes, object, name, NULL, NULL);
    }
    json_decref(names);
}

static void link_confirmations(const struct param *object)
{
    for (size_t i = 0; i < object->child_count; i++) {
        struct param *member = object->children[i];
        const char *rest =
            text_starts_with(member->words, "confirm") ? strchr(member->words, ' ') : NULL;

        for (size_t j = 0; rest && member->kind == PARAM_STRING && j < object->child_count; j++)
            if (object->children[j]->kind == PARAM_STRING &&
                text_equal(object->children[j]->words, rest + 1))
                member->repeats = object->children[j];
    }
}

static void add_members(struct plan_notes *notes, struct param *object)
{
    json_t *properties = json_object_get(object->schema, "properties");
    json_t *required = json_object_get(object->schema, "required");
    json_t *extra = json_object_get(object->schema, "additionalProperties");
    json_t *patterned = json_object_get(object->schema, "patternProperties");
    struct param *member;
    const char *name;
    json_t *schema;

    json_object_foreach (properties, name, schema)
        if (!json_is_false(schema) && (member = add_child(notes, object, name, schema, NULL)))
            member->required = json_array_has_text(required, name) ||
                               json_is_true(json_object_get(schema, "required"));
    for (size_t i = 0; i < json_array_size(required) && i < PLAN_MAX_PARAMS; i++) {
        name = json_string_value(json_array_get(required, i));
        if (name && !json_object_get(properties, name) &&
            (member = add_child(notes, object, name, NULL, NULL)))
            member->required = true;
    }
    link_confirmations(object);
    if (json_object_size(patterned) > 0)
        extra = json_object_iter_value(json_object_iter(patterned));
    if (json_object_size(extra) > 0 ||
        (*object->pointer && !json_is_false(extra) && object->child_count == 0)) {
        name = json_object_get(properties, "name") ? "assay" : "name";
        if ((member = add_child(notes, object, name, extra, NULL)))
            member->free_name = true;
        if (*object->pointer && !properties && json_object_size(extra) == 0)
            add_described_members(notes, object);
    }
}

static void add_items(struct plan_notes *notes, struct param *array)
{
    const json_t *items = json_object_get(array->schema, "items");
    const json_t *tuple = json_is_array(items) ? items : json_at(array->schema, "/prefixItems");

    for (size_t i = 0; i < json_array_size(tuple); i++)
        if (!add_child(notes, array, NULL, json_array_get(tuple, i), NULL))
            return;
    if (array->child_count == 0)
        add_child(notes, array, NULL, items, NULL);
}

static void add_branches(struct plan_notes *notes, struct param *choice)
{
    const json_t *branches = branches_of(choice->schema);
    json_t *shared = json_copy(choice->schema);

    json_object_del(shared, branches == json_object_get(shared, "oneOf") ? "oneOf" : "anyOf");
    for (size_t i = 0; i < json_array_size(branches) && i < PLAN_MAX_PARAMS; i++) {
        json_t *listed = json_array_get(branches, i);
        json_t *branch =
            json_is_string(listed) ? json_pack("{s:O}", "type", listed) : json_incref(listed);

        /* {"not": {}} is how zod writes "undefined". */
        if (!text_equal(json_get_text(branch, "type"), "null") &&
            !(json_object_size(branch) == 1 && json_object_get(branch, "not")))
            add_child(notes, choice, NULL, branch, shared);
        json_decref(branch);
    }
    json_decref(shared);
}

static void expand(struct plan_notes *notes, struct param *param)
{
    for (const struct param *outer = param->parent; outer && param->origin; outer = outer->parent)
        param->cut |= outer->origin == param->origin && !param_is_leaf(param);
    if (param->cut)
        return;
    if (param->kind == PARAM_OBJECT)
        add_members(notes, param);
    else if (param->kind == PARAM_ARRAY)
        add_items(notes, param);
    else if (param->kind == PARAM_CHOICE)
        add_branches(notes, param);
}

/* Breadth first, so that one huge parameter leaves room for its siblings. */
static void expand_from(struct plan_notes *notes, size_t first)
{
    for (size_t i = first; i < notes->param_count; i++)
        expand(notes, notes->params[i]);
}

void params_build(struct plan_notes *notes)
{
    add_child(notes, NULL, "", notes->schema, NULL)->origin = notes->schema;
    expand_from(notes, 0);
}

struct param *param_add(struct plan_notes *notes, struct param *parent, const char *name,
                        const json_t *schema)
{
    size_t first_new = notes->param_count;
    struct param *param = add_child(notes, parent, name, schema, NULL);

    expand_from(notes, first_new);
    return param;
}

bool param_retype(struct plan_notes *notes, struct param *param, const char *type)
{
    size_t first_new = notes->param_count;

    if (!*type || param->kind != PARAM_STRING || json_object_get(param->schema, "type"))
        return false;
    json_object_set_new(param->schema, "type", json_string(type));
    classify(notes, param);
    expand(notes, param);
    expand_from(notes, first_new);
    return param->kind != PARAM_STRING;
}

void params_free(struct plan_notes *notes)
{
    for (size_t i = 0; i < notes->param_count; i++) {
        struct param *param = notes->params[i];

        free(param->name);
        free(param->words);
        free(param->pointer);
        free(param->extension);
        free(param->markup);
        free(param->children);
        json_decref(param->schema);
        json_decref(param->options);
        free(param);
    }
    free(notes->params);
}
