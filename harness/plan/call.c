#include "harness/plan/call.h"

#include "common/text.h"
#include "harness/plan/memory.h"
#include "harness/plan/uri_template.h"

#include <string.h>

enum {
    CALL_WEIGHT = 8,
    MAX_REPEATED_ITEMS = 16,
    MAX_RENDERED = 4 * PLAN_MAX_PARAMS
};

struct rendering {
    const struct plan_call *call;
    struct override override;
    json_t *sent;
    int budget;
};

static void choices_free(struct choices *choices)
{
    json_decref(choices->present);
    json_decref(choices->values);
    json_decref(choices->sent);
}

void choices_copy(struct choices *to, const struct choices *from)
{
    choices_free(to);
    *to =
        (struct choices){json_copy(from->present), json_copy(from->values), json_copy(from->sent)};
}

struct plan_call *call_new(struct plan_entry *entry, const struct plan_call *like,
                           const char *label)
{
    struct plan_call *call = xcalloc(1, sizeof(*call));
    struct plan_search *search = xcalloc(1, sizeof(*search));
    const char *inherited = like ? like->variant : "";

    call->entry = entry;
    call->variant = xasprintf("%s%s%s", inherited, *inherited && *label ? ", " : "", label);
    call->search = search;
    search->now = (struct choices){json_object(), json_object(), json_object()};
    search->tried = json_object();
    search->spent = json_object();
    search->hints = json_object();
    search->intent = entry->notes->intent;
    if (like) {
        choices_copy(&search->now, &like->search->now);
        entry->plan->memory->weight += CALL_WEIGHT + json_object_size(search->now.sent);
        search->intent = like->search->intent;
        search->pinned = like->search->pinned;
    }
    *ARRAY_PUSH(entry->calls, entry->call_count) = call;
    return call;
}

void call_release(struct plan_call *call)
{
    struct plan_search *search = call->search;

    choices_free(&search->now);
    choices_free(&search->best);
    json_decref(search->tried);
    json_decref(search->spent);
    json_decref(search->hints);
    free(search->last_reply);
    free(search);
    json_decref(call->arguments);
    free(call->variant);
    free(call->reason);
    free(call->reply);
    free(call);
}

void call_include(const struct plan_call *call, const struct param *param)
{
    json_t *present = call->search->now.present;

    for (; param->parent; param = param->parent) {
        size_t index = 0;

        while (param->parent->children[index] != param)
            index++;
        if (!json_object_get(present, param->id))
            json_object_set_new(present, param->id, json_integer(0));
        if (param->parent->kind == PARAM_CHOICE)
            json_object_set_new(present, param->parent->id, json_integer((json_int_t)index));
    }
}

const struct param *call_branch(const struct plan_call *call, const struct param *choice)
{
    size_t index = (size_t)json_get_integer(call->search->now.present, choice->id, 0);

    return index < choice->child_count ? choice->children[index] : NULL;
}

json_t *call_given(const struct plan_call *call, const struct param *param)
{
    const struct plan_entry *entry = call->entry;

    return json_at(json_object_get(entry->plan->world.given, entry->name), param->pointer);
}

static bool is_wanted(const struct plan_call *call, const struct param *param)
{
    return param->required || json_object_get(call->search->now.present, param->id) ||
           call_given(call, param);
}

bool call_could_have(const struct plan_call *call, const struct param *param)
{
    for (; param->parent; param = param->parent)
        if (param->parent->kind == PARAM_CHOICE && call_branch(call, param->parent) != param)
            return false;
    return true;
}

bool call_has(const struct plan_call *call, const struct param *param)
{
    for (const struct param *on = param; on; on = on->parent)
        if (!is_wanted(call, on))
            return false;
    return call_could_have(call, param);
}

void call_choose(const struct plan_call *call, const struct param *leaf, json_t *value)
{
    json_object_set(call->search->now.values, leaf->id, value);
}

static json_t *benign_leaf(const struct plan_call *call, const struct param *leaf)
{
    json_t *value = json_object_get(call->search->now.values, leaf->id);

    if (call_given(call, leaf) && leaf != call->search->pinned)
        return json_deep_copy(call_given(call, leaf));
    if (!value) {
        json_t *values = values_for(call, leaf);

        call_choose(call, leaf, value = json_array_get(values, 0));
        json_decref(values);
    }
    if (leaf->kind == PARAM_STRING && json_is_object(value))
        return fresh_value(call->entry->plan, value);
    return json_incref(value);
}

static json_t *render(struct rendering *rendering, const struct param *param);

static json_t *render_object(struct rendering *rendering, const struct param *param)
{
    json_t *given = call_given(rendering->call, param);
    json_t *object = json_is_object(given) ? json_deep_copy(given) : json_object();
    const struct override *override = &rendering->override;

    for (size_t i = 0; i < param->child_count; i++) {
        const struct param *child = param->children[i];

        if (!is_wanted(rendering->call, child))
            continue;
        if (override->as_key && child == override->param)
            json_object_setn_new_nocheck(object, json_string_value(override->value),
                                         json_string_length(override->value),
                                         render(rendering, child));
        else
            json_object_set_new(object, child->name, render(rendering, child));
    }
    for (size_t i = 0; i < param->child_count; i++) {
        const struct param *child = param->children[i];
        json_t *value = child->repeats ? json_object_get(object, child->repeats->name) : NULL;

        if (value && child != override->param && json_object_get(object, child->name))
            json_object_set(object, child->name, value);
    }
    return object;
}

static json_t *render_array(struct rendering *rendering, const struct param *param)
{
    json_int_t least = json_get_integer(param->schema, "minItems", 0);
    json_t *array = json_array();
    struct rendering filler = {rendering->call};

    for (size_t i = 0; i < param->child_count && !param->children[i]->cut; i++)
        json_array_append_new(array, render(rendering, param->children[i]));
    filler.budget = rendering->budget;
    for (size_t i = json_array_size(array); i > 0 && (json_int_t)i < least; i++) {
        if (i >= MAX_REPEATED_ITEMS || filler.budget <= 0)
            break;
        json_array_append_new(array, render(&filler, param->children[param->child_count - 1]));
    }
    rendering->budget = filler.budget;
    return array;
}

static json_t *render(struct rendering *rendering, const struct param *param)
{
    const struct param *branch;
    json_t *value;

    rendering->budget--;
    if (param == rendering->override.param && !rendering->override.as_key)
        return json_incref(rendering->override.value);
    switch (param->kind) {
    case PARAM_OBJECT:
        return render_object(rendering, param);
    case PARAM_ARRAY:
        return render_array(rendering, param);
    case PARAM_CHOICE:
        branch = call_branch(rendering->call, param);
        return branch ? render(rendering, branch) : json_object();
    default:
        value = benign_leaf(rendering->call, param);
        json_object_set(rendering->sent, param->id, value);
        return value;
    }
}

json_t *call_arguments(const struct plan_call *call, const struct override *override, json_t *sent)
{
    struct rendering rendering = {call, .sent = sent, .budget = MAX_RENDERED};

    if (override)
        rendering.override = *override;
    return render(&rendering, call->entry->notes->params[0]);
}

static json_t *named_params(const struct plan_entry *entry, json_t *arguments)
{
    json_t *params =
        json_pack("{s:O,s:o,s:O*}", "name", json_object_get(entry->definition, "name"), "arguments",
                  arguments, PLAN_FORM, json_object_get(arguments, PLAN_FORM));

    json_object_del(arguments, PLAN_FORM);
    if (text_equal(json_string_value(json_at(entry->definition, "/execution/taskSupport")),
                   "required"))
        json_object_set_new(params, "task", json_object());
    return params;
}

json_t *call_wrap(const struct plan_entry *entry, json_t *arguments,
                  const struct override *override)
{
    if (entry->kind == PLAN_TOOL || entry->kind == PLAN_PROMPT)
        return named_params(entry, arguments);

    const char *special = override ? override->param->name : NULL;
    json_t *uri = uri_template_expand(entry->name, arguments, special, override && override->raw);

    json_decref(arguments);
    return json_pack("{s:o}", "uri", uri);
}

json_t *plan_call_params(const struct plan_call *call)
{
    return call_wrap(call->entry, call_arguments(call, NULL, NULL), NULL);
}

static struct override override_for(const struct plan_slot *slot, const char *value, size_t length)
{
    return (struct override){slot->param, json_stringn_nocheck(value, length), slot->is_key,
                             !slot->encoded};
}

json_t *plan_slot_params(const struct plan_slot *slot, const char *value, size_t length)
{
    struct override override = override_for(slot, value, length);
    json_t *params =
        call_wrap(slot->entry, call_arguments(slot->control, &override, NULL), &override);

    json_decref(override.value);
    return params;
}

/* Copies along the slot's pointer, from where `to` runs out or from its last step. */
static void graft(json_t *to, json_t *from, const struct param *param)
{
    const struct param *parent = param->parent;

    while (parent && parent->kind == PARAM_CHOICE)
        parent = (param = parent)->parent;
    if (!parent)
        return;

    json_t *container = json_at(to, parent->pointer);
    json_t *value = json_at(from, param->pointer);

    if (!container)
        graft(to, from, parent);
    else if (json_is_array(container))
        json_array_set(container, strtoul(strrchr(param->pointer, '/') + 1, NULL, 10), value);
    else
        json_object_set(container, param->name, value);
}

void plan_slot_put(const struct plan_slot *slot, json_t *params, const char *value, size_t length)
{
    struct override override = override_for(slot, value, length);
    json_t *arguments = call_arguments(slot->control, &override, NULL);

    graft(json_object_get(params, "arguments"), arguments,
          slot->is_key ? slot->param->parent : slot->param);
    json_decref(arguments);
    json_decref(override.value);
}
