/* A payload that one call stores and a later one uses. */
#include "common/text.h"
#include "harness/plan/call.h"
#include "harness/plan/memory.h"

/* The fewer entries there are, the less it takes to suspect that one uses what another stores. */
enum {
    TINY_PLAN = 4,
    SMALL_PLAN = 24
};

static bool stores(const struct plan_entry *entry)
{
    return entry->kind == PLAN_TOOL && entry->reached &&
           (entry->notes->intent == INTENT_CREATE || entry->notes->intent == INTENT_CHANGE);
}

static bool takes(const struct plan_call *call, bool (*is_kind)(const struct param *))
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; i < notes->param_count; i++)
        if (is_kind(notes->params[i]) && call_has(call, notes->params[i]))
            return true;
    return false;
}

static bool is_about(const struct plan_notes *notes, const char *noun)
{
    for (size_t i = 1; i < notes->param_count; i++)
        if (notes->params[i]->role == PLAN_ROLE_NAME && words_find(notes->params[i]->words, noun))
            return true;
    return words_find(notes->words, noun);
}

/* Such a tool can only be working on what was stored before. */
static bool takes_only_ids(const struct plan_call *call)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *param = notes->params[i];

        if (param->kind == PARAM_STRING && !param_identifies(param) && call_has(call, param))
            return false;
    }
    return true;
}

/* A word in most names of a large server, as in git_add, is the server's and says nothing. */
static bool is_namespace(const struct plan *plan, const char *noun)
{
    size_t count = 0;

    for (size_t i = 0; plan->entry_count > SMALL_PLAN && i < plan->entry_count; i++)
        count += words_find(plan->entries[i]->notes->words, noun) != NULL;
    return count > plan->entry_count / 2;
}

/* How likely `user` is to use what `storer` stores: the lower the likelier, or -1. Writing a file
 * and then running it is what such tools are for, so files link nothing. */
static int link_rank(const struct plan_entry *user, const struct plan_entry *storer, bool needs_id)
{
    enum intent intent = user->notes->intent;
    size_t entries = storer->plan->entry_count;

    if ((intent != INTENT_OTHER && intent != INTENT_READ) || !user->calls[0]->works ||
        (takes(user->calls[0], param_is_path) && takes(storer->calls[0], param_is_path)) ||
        (needs_id && !takes(user->calls[0], param_identifies)))
        return -1;
    if (entries <= TINY_PLAN || is_about(user->notes, storer->notes->noun))
        return intent == INTENT_READ;
    return entries <= SMALL_PLAN && intent == INTENT_OTHER && takes_only_ids(user->calls[0]) ? 2
                                                                                             : -1;
}

void follow_ups_link(struct plan *plan)
{
    for (size_t i = 0; i < plan->entry_count; i++) {
        struct plan_entry *storer = plan->entries[i];
        bool needs_id = stores(storer) && is_namespace(plan, storer->notes->noun);
        size_t count = 0;

        for (int rank = 0; stores(storer) && rank <= (count > 0 ? 1 : 2); rank++)
            for (size_t j = 0; j < plan->entry_count && count < PLAN_MAX_FOLLOW_UPS; j++)
                if (link_rank(plan->entries[j], storer, needs_id) == rank)
                    storer->notes->follow_ups[count++] = plan->entries[j]->calls[0];
        storer->stores = count > 0;
    }
}

static json_t *as_value_of(const struct param *leaf, const json_t *value)
{
    int64_t number = json_integer_value(value);

    if (leaf->kind == PARAM_STRING)
        return json_is_integer(value) ? json_sprintf("%lld", (long long)number)
                                      : json_copy((json_t *)value);
    if (json_is_integer(value) ||
        (json_is_string(value) && text_to_integer(json_string_value(value), 0, INT64_MAX, &number)))
        return json_integer(number);
    return NULL;
}

/* The user's call, with its first name or id replaced by that of the thing just stored. */
static json_t *params_naming(const struct plan_call *user, const json_t *stored)
{
    const struct plan_notes *notes = user->entry->notes;
    struct override override = {0};

    for (enum recall how = RECALL_EXACT; how <= RECALL_LOOSE; how++) {
        for (size_t i = 1; !override.value && i < notes->param_count; i++) {
            const struct param *leaf = notes->params[i];
            bool names = param_identifies(leaf) || words_find(leaf->words, notes->noun) ||
                         json_object_get(stored, leaf->words);

            if (leaf->kind > PARAM_NUMBER || !names || !call_has(user, leaf))
                continue;

            json_t *values = memory_recall(stored, notes, leaf, how);

            override = (struct override){leaf, as_value_of(leaf, json_array_get(values, 0))};
            json_decref(values);
        }
    }

    json_t *arguments = call_arguments(user, override.value ? &override : NULL, NULL);

    json_decref(override.value);
    return call_wrap(user->entry, arguments, NULL);
}

json_t *plan_follow_ups(const struct plan_slot *slot, const json_t *params, const json_t *reply)
{
    const struct plan_notes *notes = slot->entry->notes;
    json_t *calls = json_array();

    if (!slot->entry->stores || !json_at(reply, "/result") ||
        json_is_true(json_at(reply, "/result/isError")))
        return calls;

    json_t *stored = json_object();

    for (size_t i = 1; i < notes->param_count; i++)
        if (notes->params[i] != slot->param && notes->params[i]->kind <= PARAM_NUMBER)
            memory_note(stored, notes, notes->params[i]->words,
                        json_at(json_object_get(params, "arguments"), notes->params[i]->pointer));
    memory_read_reply(stored, notes, reply);
    for (size_t i = 0; i < PLAN_MAX_FOLLOW_UPS && notes->follow_ups[i]; i++)
        json_array_append_new(calls,
                              json_pack("{s:s,s:o}", "method", notes->follow_ups[i]->entry->method,
                                        "params", params_naming(notes->follow_ups[i], stored)));
    json_decref(stored);
    return calls;
}
