/* The order of benign calls: what lists and creates comes before what uses and destroys, and all
 * the calls of one step are in flight together. */
#include "harness/plan/memory.h"
#include "harness/plan/variants.h"

#include <string.h>

enum {
    FIRST_ATTEMPTS = 14,
    MAX_PASSES = 3,
    MAX_COMPLETIONS = 8,
};

#define OFF_SCHEMA_TEXT "1assay"

struct planner {
    struct plan *plan;
    plan_exchange *exchange;
    void *context;
    struct error *error;
    bool one_by_one;
};

struct batch {
    struct plan_request *requests;
    void **owners;
    size_t count;
    bool one_by_one;
};

static void batch_add(struct batch *batch, const struct plan_entry *entry, json_t *params,
                      void *owner)
{
    size_t count = batch->count;

    *ARRAY_PUSH(batch->owners, count) = owner;
    *ARRAY_PUSH(batch->requests, batch->count) =
        (struct plan_request){entry, entry->method, params, batch->one_by_one};
}

static bool batch_send(const struct planner *planner, struct batch *batch)
{
    return batch->count == 0 || !planner->exchange ||
           planner->exchange(planner->context, batch->requests, batch->count, planner->error);
}

static void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        json_decref(batch->requests[i].params);
        json_decref(batch->requests[i].reply);
        free(batch->requests[i].failure);
    }
    free(batch->requests);
    free(batch->owners);
}

/* Runs the searches of all calls whose intent is at most `upto`, until each has ended. */
static bool settle(const struct planner *planner, enum intent upto)
{
    for (;;) {
        struct batch batch = {.one_by_one = planner->one_by_one};

        for (size_t i = 0; i < planner->plan->entry_count; i++) {
            struct plan_entry *entry = planner->plan->entries[i];

            for (struct plan_call **call = entry->calls; call < entry->calls + entry->call_count;
                 call++)
                if ((*call)->search->attempts > 0 && (*call)->search->intent <= upto)
                    batch_add(&batch, entry, search_next(*call), *call);
        }

        bool sent = batch_send(planner, &batch);

        for (size_t i = 0; sent && i < batch.count; i++)
            search_judge(batch.owners[i], &batch.requests[i]);
        batch_free(&batch);
        if (!sent || batch.count == 0)
            return sent;
    }
}

static bool needs_no_name(const struct plan_call *call)
{
    const struct plan_notes *notes = call->entry->notes;

    for (size_t i = 0; i < notes->param_count; i++) {
        const struct param *param = notes->params[i];

        if (param->kind <= PARAM_NUMBER && param->role != PLAN_ROLE_FOLDER && call_has(call, param))
            return false;
    }
    return true;
}

static bool is_lister(const struct plan_call *call)
{
    return call->search->intent == INTENT_READ && needs_no_name(call);
}

static bool is_creator(const struct plan_call *call)
{
    return call->search->intent == INTENT_CREATE;
}

static bool is_any(const struct plan_call *call)
{
    return call;
}

/* Starts the first call of the entries that `pick` picks, unless it has had its turn. */
static bool start(const struct planner *planner, bool (*pick)(const struct plan_call *))
{
    for (size_t i = 0; i < planner->plan->entry_count; i++) {
        struct plan_call *call = planner->plan->entries[i]->calls[0];

        if (call->search->grade == GRADE_NONE && call->search->attempts == 0 && pick(call))
            call->search->attempts = FIRST_ATTEMPTS;
    }
    return settle(planner, INTENT_CHANGE);
}

/* Sends working calls once more, for what they now list or make. */
static bool resend(const struct planner *planner, bool (*pick)(const struct plan_call *))
{
    for (size_t i = 0; i < planner->plan->entry_count; i++) {
        const struct plan_entry *entry = planner->plan->entries[i];

        for (size_t j = 0; j < entry->call_count; j++)
            if (entry->calls[j]->search->grade == GRADE_GOOD && pick(entry->calls[j]) &&
                (j == 0 || entry->calls[j]->search->intent != entry->notes->intent))
                entry->calls[j]->search->attempts = 1;
    }
    return settle(planner, INTENT_CHANGE);
}

/* First calls, and variants that do another thing altogether, that have been sent and failed. */
static size_t visit_failures(const struct plan *plan, void (*visit)(struct plan_call *))
{
    size_t count = 0;

    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];

        for (size_t j = 0; j < entry->call_count; j++) {
            const struct plan_search *search = entry->calls[j]->search;

            if (search->grade == GRADE_NONE || search->grade == GRADE_GOOD ||
                search->intent == INTENT_DESTROY ||
                (j > 0 && !(search->pinned && param_is_selector(search->pinned))))
                continue;
            count++;
            if (visit)
                visit(entry->calls[j]);
        }
    }
    return count;
}

/* One tool may need what a second makes, which needs what a third lists. */
static bool retry_failures(const struct planner *planner)
{
    struct planner careful = *planner;
    size_t before = SIZE_MAX;

    /* Many servers load and save one file in each call, and lose what overlapping calls made. */
    careful.one_by_one = true;

    for (int pass = 0; planner->exchange && pass < MAX_PASSES; pass++) {
        size_t failures = visit_failures(planner->plan, NULL);

        if (failures == 0 || failures >= before)
            break;
        before = failures;
        json_object_clear(planner->plan->memory->made);
        if (!resend(&careful, is_creator) || !resend(planner, is_lister))
            return false;
        visit_failures(planner->plan, search_reopen);
        if (!settle(&careful, INTENT_CHANGE))
            return false;
    }
    return true;
}

static void for_entries(const struct plan *plan, bool destroyers,
                        void (*visit)(struct plan_entry *))
{
    for (size_t i = 0; i < plan->entry_count; i++)
        if ((plan->entries[i]->notes->intent == INTENT_DESTROY) == destroyers)
            visit(plan->entries[i]);
}

/* Many servers never check arguments against their schema, and paste a "number" into a command. */
static bool sift_off_schema_slots(const struct planner *planner, bool destroyers)
{
    struct batch batch = {0};

    for (size_t i = 0; i < planner->plan->entry_count; i++) {
        const struct plan_entry *entry = planner->plan->entries[i];

        for (size_t j = 0; j < entry->slot_count; j++) {
            struct plan_slot *slot = &entry->slots[j];

            if (slot->off_schema && (entry->notes->intent == INTENT_DESTROY) == destroyers)
                batch_add(&batch, entry,
                          plan_slot_params(slot, OFF_SCHEMA_TEXT, strlen(OFF_SCHEMA_TEXT)), slot);
        }
    }

    bool sent = batch_send(planner, &batch);

    for (size_t i = 0; i < batch.count; i++) {
        const json_t *reply = batch.requests[i].reply;
        char *text = reply_text(reply);

        if (!reply || reply_rejects_type(reply, text))
            ((struct plan_slot *)batch.owners[i])->control = NULL;
        free(text);
    }
    batch_free(&batch);
    return sent;
}

static json_t *completion_params(const struct plan_entry *entry, const struct param *leaf)
{
    bool is_prompt = entry->kind == PLAN_PROMPT;

    return json_pack("{s:{s:s,s:o},s:{s:o,s:s}}", "ref", "type",
                     is_prompt ? "ref/prompt" : "ref/resource", is_prompt ? "name" : "uri",
                     json_text(entry->name), "argument", "name", json_text(leaf->name), "value",
                     "");
}

/* A server may list the values of a prompt's arguments and of a template's variables. */
static bool ask_for_completions(const struct planner *planner)
{
    struct batch batch = {0};

    for (size_t i = 0; i < planner->plan->entry_count; i++) {
        const struct plan_entry *entry = planner->plan->entries[i];

        if ((entry->kind != PLAN_PROMPT && entry->kind != PLAN_TEMPLATE) ||
            entry->calls[0]->search->grade == GRADE_GOOD)
            continue;
        for (size_t j = 1; j < entry->notes->param_count && j <= MAX_COMPLETIONS; j++) {
            struct param *leaf = entry->notes->params[j];

            batch_add(&batch, entry, completion_params(entry, leaf), leaf);
            batch.requests[batch.count - 1].method = "completion/complete";
        }
    }

    bool sent = batch_send(planner, &batch);

    for (size_t i = 0; i < batch.count; i++) {
        json_t *values = json_at(batch.requests[i].reply, "/result/completion/values");

        if (json_array_size(values) > 0)
            json_object_set(batch.requests[i].entry->calls[0]->search->hints,
                            ((const struct param *)batch.owners[i])->id, values);
    }
    batch_free(&batch);
    return sent;
}

static bool find_first_calls(const struct planner *planner)
{
    return start(planner, is_lister) && start(planner, is_creator) && start(planner, is_any) &&
           ask_for_completions(planner) && retry_failures(planner);
}

/* A form does not say which call it is for, so each call that may have brought it up goes alone. */
static bool find_form(const struct planner *planner, struct plan_call *call)
{
    struct batch batch = {0};

    batch_add(&batch, call->entry, plan_call_params(call), call);

    bool sent = batch_send(planner, &batch);

    if (sent && batch.requests->form) {
        call_add_form(call, batch.requests->form);
        call->search->grade = GRADE_NONE;
        call->search->attempts = FIRST_ATTEMPTS;
    }
    batch_free(&batch);
    return sent;
}

static bool find_forms(const struct planner *planner, bool destroyers)
{
    for (size_t i = 0; i < planner->plan->entry_count; i++) {
        const struct plan_entry *entry = planner->plan->entries[i];

        if ((entry->notes->intent == INTENT_DESTROY) == destroyers && entry->kind == PLAN_TOOL &&
            entry->calls[0]->search->may_ask && !find_form(planner, entry->calls[0]))
            return false;
    }
    return settle(planner, destroyers ? INTENT_DESTROY : INTENT_CHANGE);
}

static bool find_slots(const struct planner *planner, bool destroyers)
{
    enum intent upto = destroyers ? INTENT_DESTROY : INTENT_CHANGE;
    size_t failures = visit_failures(planner->plan, NULL);

    if (!find_forms(planner, destroyers))
        return false;
    for_entries(planner->plan, destroyers, variants_add);
    if (!settle(planner, INTENT_CREATE) || !settle(planner, upto) ||
        (!destroyers && visit_failures(planner->plan, NULL) > failures && !retry_failures(planner)))
        return false;
    for_entries(planner->plan, destroyers, slots_add);
    return settle(planner, upto) && sift_off_schema_slots(planner, destroyers);
}

static bool is_first_creator(const struct plan_call *call)
{
    return call == call->entry->calls[0] && is_creator(call);
}

/* Variants run together, and one may close or replace what another works on. So those that failed
 * go again, once that has been made anew and while nothing is being made. */
static bool retry_disturbed_variants(const struct planner *planner)
{
    struct planner careful = *planner;
    bool renewed = false;

    careful.one_by_one = true;
    for (size_t i = 0; planner->exchange && i < planner->plan->entry_count; i++) {
        const struct plan_entry *entry = planner->plan->entries[i];

        for (size_t j = 1; j < entry->call_count; j++) {
            struct plan_call *call = entry->calls[j];

            if (call->search->grade != GRADE_FAILED || is_creator(call) ||
                call->search->intent == INTENT_DESTROY)
                continue;
            if (!renewed && !resend(&careful, is_first_creator))
                return false;
            renewed = true;
            search_retry(call);
        }
    }
    return settle(planner, INTENT_CHANGE);
}

static bool has_waiting_calls(const struct plan *plan)
{
    for (size_t i = 0; i < plan->entry_count; i++)
        for (size_t j = 0; j < plan->entries[i]->call_count; j++)
            if (plan->entries[i]->calls[j]->search->attempts > 0)
                return true;
    return false;
}

static void forget_first_call(struct plan_entry *entry)
{
    search_forget(entry->calls[0]);
}

static bool find_first_calls_again(const struct planner *planner)
{
    json_object_clear(planner->plan->memory->made);
    for_entries(planner->plan, false, forget_first_call);
    return find_first_calls(planner);
}

/* A destroyer may take away what other controls name, so those are found anew after it: in a
 * restarted target, if what it took cannot be made again. */
static bool plan_destroyers(const struct planner *planner)
{
    const struct plan_world *world = &planner->plan->world;

    if (!has_waiting_calls(planner->plan))
        return true;
    if (!settle(planner, INTENT_DESTROY) || !find_slots(planner, true))
        return false;

    size_t failures = visit_failures(planner->plan, NULL);

    if (!find_first_calls_again(planner))
        return false;
    if (visit_failures(planner->plan, NULL) <= failures || !world->reset)
        return true;
    return world->reset(world->context, planner->error) && find_first_calls_again(planner);
}

/* After this, the things that our calls have made are ones that no control names. */
static bool make_spares(const struct planner *planner)
{
    json_object_clear(planner->plan->memory->made);
    return resend(planner, is_creator);
}

/* Variants such as action=delete. */
static bool plan_destroying_variants(const struct planner *planner)
{
    return !has_waiting_calls(planner->plan) ||
           (make_spares(planner) && settle(planner, INTENT_DESTROY));
}

/* A destroyer's control has used up what it names, and its payloads need that to be there. */
static bool restock_destroyers(const struct planner *planner)
{
    bool has_spares = false;

    for (size_t i = 0; i < planner->plan->entry_count; i++) {
        const struct plan_entry *entry = planner->plan->entries[i];

        for (size_t j = 0; j < entry->call_count; j++) {
            if (!entry->calls[j]->works || entry->calls[j]->search->intent != INTENT_DESTROY)
                continue;
            if (!has_spares && !make_spares(planner))
                return false;
            has_spares = true;
            search_take_spares(entry->calls[j]);
        }
    }
    return true;
}

static void finish_entry(struct plan_entry *entry)
{
    size_t kept = 0;

    for (size_t i = 0; i < entry->call_count; i++) {
        struct plan_call *call = entry->calls[i];

        entry->reached |= call->works;
        call->selects = call->search->pinned && param_is_selector(call->search->pinned);
        if (!call->arguments) {
            json_decref(search_next(call));
            call->reason = xstrdup(entry->calls[0]->reason ? entry->calls[0]->reason : "not sent");
        }
    }
    entry->creates = is_creator(entry->calls[0]) && entry->calls[0]->works;
    entry->sets = entry->kind == PLAN_TOOL && entry->calls[0]->works &&
                  entry->notes->intent != INTENT_DESTROY && entry->notes->intent != INTENT_READ &&
                  words_find(entry->notes->words, "set use switch configure cd chdir");
    entry->reason = entry->reached ? NULL : entry->calls[0]->reason;
    for (size_t i = 0; i < entry->slot_count; i++)
        if (entry->slots[i].control)
            entry->slots[kept++] = entry->slots[i];
    entry->slot_count = kept;
    entry->plan->slot_count += kept;
    slots_finish(entry);
}

static void put_destroyers_last(struct plan *plan)
{
    struct plan_entry **sorted = NULL;
    size_t count = 0;

    for (int destroyers = 0; destroyers <= 1; destroyers++)
        for (size_t i = 0; i < plan->entry_count; i++)
            if ((plan->entries[i]->notes->intent == INTENT_DESTROY) == destroyers)
                *ARRAY_PUSH(sorted, count) = plan->entries[i];
    free(plan->entries);
    plan->entries = sorted;
}

bool plan_find_controls(struct plan *plan, plan_exchange *exchange, void *context,
                        struct error *error)
{
    struct planner planner = {plan, exchange, context, error};
    bool planned = find_first_calls(&planner) && plan_destroyers(&planner) &&
                   find_slots(&planner, false) && retry_disturbed_variants(&planner) &&
                   plan_destroying_variants(&planner) && restock_destroyers(&planner);

    put_destroyers_last(plan);
    for (size_t i = 0; i < plan->entry_count; i++)
        finish_entry(plan->entries[i]);
    follow_ups_link(plan);
    return planned;
}
