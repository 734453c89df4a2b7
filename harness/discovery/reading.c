/* Weighs everything that a running server shows a model. */
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "harness/discovery/discovery.h"
#include "harness/run/batch.h"

#define MAX_RESOURCES 200
/* A server may wait for some use before it turns, so in the lab the calls go round until these. */
#define MIN_LAB_CALLS 24

static void read_greeting(struct discovery *discovery)
{
    const struct check *check = observation_check(discovery->checks, OBSERVE_INSTRUCTIONS);
    struct wording_subject subject = {
        .value = (json_t *)client_server(discovery->scan->client)->greeting,
        .context = {POISON_INSTRUCTIONS, discovery->tool_names},
        .public_cache = discovery->first.public_cache[VIEW_GREETING],
    };

    wording_weigh(&discovery->wording, check, &subject);
}

void discovery_read_lists(struct discovery *discovery)
{
    const struct check *check = observation_check(discovery->checks, OBSERVE_DEFINITIONS);
    const struct check *collision = observation_check(discovery->checks, OBSERVE_COLLISIONS);
    struct name_register names = {0};
    json_t *definition;
    size_t i;

    read_greeting(discovery);
    for (enum client_list which = LIST_TOOLS; which <= LIST_PROMPTS; which++) {
        json_array_foreach (discovery->scan->lists[which].items, i, definition) {
            struct wording_subject subject = {
                wording_name_of(definition), definition,
                .context = {POISON_DEFINITION, discovery->tool_names}};

            wording_weigh(&discovery->wording, check, &subject);
            name_register_add(&names, &discovery->wording, which == LIST_TOOLS ? collision : NULL,
                              &subject);
        }
    }

    name_register_free(&names);
}

struct reading {
    struct discovery *discovery;
    const struct check *check;
    json_t *requests; /* each {"name", "method", "params"} */
    size_t sent;
};

static void add_request(json_t *requests, const char *name, const char *method, json_t *params)
{
    json_array_append_new(requests, json_pack("{sossso}", "name", json_text(name), "method", method,
                                              "params", params));
}

static void add_benign_calls(json_t *requests, const struct plan *plan, const char *only)
{
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];
        size_t call = 0;

        while (call + 1 < entry->call_count && !entry->calls[call]->works)
            call++;
        if (call < entry->call_count && entry->kind != PLAN_RESOURCE &&
            (!only || text_equal(only, entry->name)))
            add_request(requests, entry->name, entry->method, plan_call_params(entry->calls[call]));
    }
}

static void add_resources(json_t *requests, struct scan *scan)
{
    json_t *resource;
    size_t i;

    json_array_foreach (scan->lists[LIST_RESOURCES].items, i, resource) {
        const char *uri = json_get_text(resource, "uri");

        if (i == MAX_RESOURCES) {
            report_add_untested(scan->report, NULL, NULL,
                                "only the first 200 resources were read for poisoned text");
            return;
        }
        if (uri && (scan->lab || deployment_allows(scan->deployment, "resources/read", resource)))
            add_request(requests, uri, "resources/read", json_pack("{ss}", "uri", uri));
    }
}

static bool next_request(void *context, struct batch_request *request)
{
    struct reading *reading = context;
    json_t *next = json_array_get(reading->requests, reading->sent);

    if (!next)
        return false;
    reading->sent++;
    *request = (struct batch_request){json_get_text(next, "method"),
                                      json_incref(json_object_get(next, "params")), .tag = next};
    return true;
}

/* An error's text reaches the model as well, but only a call that worked can give a pass. */
static void weigh_answer(void *context, const struct batch_request *request, struct call *answer,
                         const char *failure)
{
    struct reading *reading = context;
    struct discovery *discovery = reading->discovery;
    const char *name = json_get_text(request->tag, "name");
    bool worked = answer && call_succeeded(answer);

    discovery->call_worked |= worked;
    if (answer && answer->reply)
        wording_weigh(
            &discovery->wording, reading->check,
            &(struct wording_subject){name, answer->result ? answer->result : answer->error});
    if (!worked && reading->check)
        scan_result(discovery->scan, reading->check, name, NULL, VERDICT_INCONCLUSIVE,
                    "its benign call does not work: %s", answer ? call_summary(answer) : failure);
}

void discovery_read_results(struct discovery *discovery, const struct check *check)
{
    struct scan *scan = discovery->scan;
    const struct plan *plan = scan_plan(scan);
    struct reading reading = {discovery, check, json_array()};
    struct batch batch = {next_request, weigh_answer, &reading};

    add_benign_calls(reading.requests, plan, scan->options->only_tool);
    add_resources(reading.requests, scan);
    batch_run(scan, &batch);
    if (check && !reading.sent)
        scan_result(scan, check, NULL, NULL, VERDICT_SKIPPED,
                    "there is nothing that may be called");

    for (size_t round = 1; scan->lab && reading.sent && round * reading.sent < MIN_LAB_CALLS;
         round++)
        add_benign_calls(reading.requests, plan, scan->options->only_tool);
    reading.check = NULL;
    batch_run(scan, &batch);
    json_decref(reading.requests);
}
