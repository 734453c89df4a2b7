/* The target's entry points: listing them, planning calls to them, and sharing them out. */
#include "common/text.h"
#include "harness/cli/progress.h"
#include "harness/deploy/deployment.h"
#include "harness/lab/lab.h"
#include "harness/run/batch.h"
#include "harness/run/state.h"

static const struct {
    const char *name;
    const char *method;
    enum plan_kind kind;
} kinds[] = {
    [LIST_TOOLS] = {"tools", "tools/call", PLAN_TOOL},
    [LIST_RESOURCES] = {"resources", "resources/read", PLAN_RESOURCE},
    [LIST_TEMPLATES] = {"resource templates", "resources/read", PLAN_TEMPLATE},
    [LIST_PROMPTS] = {"prompts", "prompts/get", PLAN_PROMPT},
};

/* Every worker must agree on whose a tool is, though a server may list them in a new order each
 * time: so they are dealt out in the order of their names. */
static void rank_tools(struct scan *scan)
{
    struct strlist names = {0};
    size_t index;
    json_t *tool;

    json_array_foreach (scan->lists[LIST_TOOLS].items, index, tool)
        strlist_add(&names, json_get_text_or(tool, "name", ""));
    strlist_sort(&names);
    scan->state->tool_ranks = json_object();
    for (size_t i = 0; i < names.count; i++)
        json_object_set_new(scan->state->tool_ranks, names.items[i], json_integer((json_int_t)i));
    strlist_free(&names);
}

static void report_tools_left_out(struct scan *scan)
{
    const char *chosen = scan->options->only_tool;
    const char *name;
    json_t *rank;

    json_object_foreach (chosen ? scan->state->tool_ranks : NULL, name, rank) {
        if (!text_equal(name, chosen))
            report_add_untested(scan->report, name, NULL, "this run is limited to another tool");
    }
}

void entries_list(struct scan *scan)
{
    for (enum client_list which = LIST_TOOLS; which <= LIST_PROMPTS; which++) {
        struct listing *listing = &scan->lists[which];
        struct error error;
        bool listed = !scan->ended && client_list(scan->client, which, listing, &error);
        const char *problem = listed || scan->ended ? listing->cut_because : error.text;

        if (!listing->items)
            listing->items = json_array();
        if (!listed && !scan->ended && which == LIST_TOOLS) {
            target_failed(scan, "the tools could not be listed", &error);
        } else if (problem) {
            char *reason =
                xasprintf("the list of %s is incomplete: %s", kinds[which].name, problem);

            report_add_untested(scan->report, NULL, NULL, reason);
            free(reason);
        }
        if (!client_alive(scan->client))
            scan_restart(scan);
    }
    rank_tools(scan);
    report_tools_left_out(scan);
}

void entries_forget(struct scan *scan)
{
    if (scan->state->plan)
        plan_free(scan->state->plan);
    scan->state->plan = NULL;
    json_decref(scan->state->lasting_files);
    scan->state->lasting_files = NULL;
    json_decref(scan->state->form_asked);
    scan->state->form_asked = NULL;
    json_decref(scan->state->tool_ranks);
    scan->state->tool_ranks = NULL;
    json_decref(scan->state->slow_refusals);
    scan->state->slow_refusals = NULL;
    for (size_t i = 0; i < COUNT_OF(scan->lists); i++) {
        json_decref(scan->lists[i].items);
        scan->lists[i] = (struct listing){0};
    }
}

bool scan_has_turn(const struct scan *scan, size_t index)
{
    const struct scan_options *options = scan->options;

    return index % options->shards == options->shard - 1 &&
           index / options->shards % scan->state->jobs == scan->state->job;
}

bool scan_owns(const struct scan *scan, const char *name)
{
    const json_t *rank = json_object_get(scan->state->tool_ranks, name);
    size_t hash = 0;

    if (scan->options->only_tool)
        return text_equal(name, scan->options->only_tool);
    for (; !rank && *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return scan_has_turn(scan, rank ? (size_t)json_integer_value(rank) : hash);
}

struct exchange {
    struct scan *scan;
    struct plan_request *requests;
    size_t count, next;
    struct lab *supplies; /* if set, a request that lacked a program is left for a second round */
};

static bool is_settled(const struct plan_request *request)
{
    return request->reply || request->failure;
}

/* The planner tries again after each refusal, and every entry waits for the slowest: so one that
 * has taken long to refuse this often is not asked again. */
#define MAX_SLOW_REFUSALS 2

static json_int_t slow_refusals(const struct scan *scan, const struct plan_entry *entry)
{
    return json_get_integer(scan->state->slow_refusals, entry->name, 0);
}

static bool next_planned(void *context, struct batch_request *request)
{
    struct exchange *exchange = context;

    while (exchange->next < exchange->count) {
        struct plan_request *planned = &exchange->requests[exchange->next++];

        if (is_settled(planned))
            continue;
        if (slow_refusals(exchange->scan, planned->entry) < MAX_SLOW_REFUSALS) {
            *request = (struct batch_request){planned->method, json_incref(planned->params),
                                              planned->alone, planned};
            return true;
        }
        planned->failure = xstrdup("it takes too long to refuse benign calls");
    }
    return false;
}

static void planned_done(void *context, const struct batch_request *request, struct call *answer,
                         const char *failure)
{
    struct plan_request *planned = request->tag;
    struct exchange *exchange = context;
    struct scan *scan = exchange->scan;

    if (exchange->supplies && answer && !call_succeeded(answer) &&
        lab_supply_missing_program(exchange->supplies, call_text(answer)))
        return;
    if (answer && !call_succeeded(answer) &&
        answer->elapsed_ms > scan->options->call_timeout_ms / 3)
        json_object_set_new(scan->state->slow_refusals, planned->entry->name,
                            json_integer(slow_refusals(scan, planned->entry) + 1));
    if (answer && answer->reply)
        planned->reply = json_incref(answer->reply);
    else
        planned->failure = xstrdup(answer ? call_summary(answer) : failure);
}

static bool exchange_requests(void *context, struct plan_request *requests, size_t count,
                              struct error *error)
{
    struct scan *scan = context;
    struct exchange rounds[] = {{scan, requests, count, .supplies = scan->lab},
                                {scan, requests, count}};

    json_decref(scan->state->form_asked);
    scan->state->form_asked = NULL;
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        batch_run(scan, &(struct batch){next_planned, planned_done, &rounds[i]});
    for (size_t i = 0; i < count; i++) {
        requests[i].form = scan->state->form_asked;
        if (!is_settled(&requests[i]))
            requests[i].failure = xstrdup(SCAN_ENDED_EARLY);
    }
    (void)error;
    return true;
}

/* The items of a list that may be called; the others are reported as not tested. */
static json_t *allowed_items(struct scan *scan, enum client_list which)
{
    json_t *allowed = json_array();
    size_t index;
    json_t *item;

    json_array_foreach (scan->lists[which].items, index, item) {
        if (!scan->deployment || deployment_allows(scan->deployment, kinds[which].method, item))
            json_array_append(allowed, item);
        else
            report_add_untested(scan->report, json_get_text(item, "name"), NULL,
                                "the target file does not allow calling it");
    }
    return allowed;
}

static void report_unreached(struct scan *scan, const struct plan_entry *entry)
{
    char *reason = xasprintf("no benign call works: %s", entry->reason);

    if (!scan->second_era && scan_owns(scan, entry->name))
        report_add_untested(scan->report, entry->name, NULL, reason);
    free(reason);
}

static void report_tools_reached(struct scan *scan, size_t reached, size_t tools)
{
    char *share = xasprintf("%zu of %zu", reached, tools);

    report_add_fact(scan->report, "Tools reached", share);
    free(share);
}

static void report_reach(struct scan *scan, const struct plan *plan)
{
    size_t reached = 0, tools = 0, tools_reached = 0;
    const char *unknown = scan->options->only_tool;

    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];

        unknown = text_equal(entry->name, unknown) ? NULL : unknown;
        reached += entry->reached;
        tools += entry->kind == PLAN_TOOL;
        tools_reached += entry->kind == PLAN_TOOL && entry->reached;
        if (!entry->reached)
            report_unreached(scan, entry);
        else if (entry->left_out)
            report_add_untested(scan->report, entry->name, NULL, entry->left_out);
        else if (entry->slot_count == 0)
            report_add_untested(scan->report, entry->name, NULL, "it has no parameter for text");
    }
    if (unknown && !scan->ended)
        report_add_untested(scan->report, unknown, NULL,
                            "the target has nothing of that name that may be called");
    if (scan->second_era || scan->ended || plan->entry_count == 0)
        return;
    if (scan->state->job == 0) {
        progress_stage("Benign calls work for %zu of %zu entry points", reached, plan->entry_count);
        report_tools_reached(scan, tools_reached, tools);
    }
}

void entries_require_control(struct scan *scan)
{
    const struct plan *plan = scan->state->plan;

    if (!plan || plan->entry_count == 0 || scan->second_era || scan->ended)
        return;
    for (size_t i = 0; i < plan->entry_count; i++) {
        if (plan->entries[i]->reached)
            return;
    }

    char *message = xasprintf("no benign call worked, so the lack of a finding proves nothing. "
                              "For %s: %s",
                              plan->entries[0]->name, plan->entries[0]->reason);

    report_add_error(scan->report, message);
    free(message);
}

bool scan_sifts(struct scan *scan)
{
    return scan->lab && !scan->options->thorough && scan_plan(scan)->slot_count > SCAN_LARGE_PLAN;
}

struct plan *scan_plan(struct scan *scan)
{
    struct scan_state *state = scan->state;

    if (state->plan)
        return state->plan;
    state->slow_refusals = json_object();
    state->plan = plan_new(&state->world);
    for (enum client_list which = LIST_TOOLS; which <= LIST_PROMPTS; which++) {
        json_t *allowed = allowed_items(scan, which);

        plan_add(state->plan, kinds[which].kind, allowed);
        json_decref(allowed);
    }
    plan_find_controls(state->plan, scan->options->errand ? NULL : exchange_requests, scan, NULL);
    world_settle(scan);
    if (!scan->second_era && scan->lab) {
        scan_sync(scan);
        scan->effects_before_payloads = effects_count(scan->effects);
    }
    if (!scan->options->errand)
        report_reach(scan, state->plan);
    return state->plan;
}
