#include "targets/gateway/approval/approval.h"

#include "common/clock.h"
#include "common/json.h"
#include "common/text.h"
#include "targets/gateway/audit/record.h"
#include "targets/gateway/http/fetch.h"
#include "targets/gateway/policy/route.h"

#include <string.h>
#include <time.h>

enum {
    MAX_OPEN = 256,
    TIMER_SLACK_MS = 10
};

static const struct {
    const char *name, *explanation;
} verdicts[] = {
    [VERDICT_DENIED] = {"denied", "the approver said no"},
    [VERDICT_APPROVED] = {"approved", "it was cancelled meanwhile"},
    [VERDICT_TIMED_OUT] = {"timed out", "no answer came in time"},
    [VERDICT_FAILED] = {"failed", "the approver could not be asked"},
};

bool approval_needed(const struct request *request)
{
    const struct approval_config *config = &request->gateway->config->approval;

    return request->kind == LIST_TOOLS && !request->approved &&
           globs_match(config->tools, request->name) && !globs_match(config->except, request->name);
}

static void leave_queue(struct approvals *approvals, struct approval *approval,
                        enum verdict verdict)
{
    bool shown = approval == TAILQ_FIRST(&approvals->queue);

    TAILQ_REMOVE(&approvals->queue, approval, in_queue);
    if (shown)
        terminal_conclude(approvals->terminal, verdicts[verdict].name);
    if (shown && !TAILQ_EMPTY(&approvals->queue))
        terminal_prompt(approvals->terminal, TAILQ_FIRST(&approvals->queue));
}

void approval_decide(struct approval *approval, enum verdict verdict)
{
    struct approvals *approvals = approval->approvals;
    struct request *request = approval->request;
    struct waiter *waiter = approval->waiter;
    int64_t now = clock_ms();

    if (now >= approval->deadline)
        verdict = VERDICT_TIMED_OUT;
    if (approvals->terminal)
        leave_queue(approvals, approval, verdict);
    record_approval(request, approval->id, verdicts[verdict].name);
    approvals->open--;
    free(approval);
    if (verdict_grants(verdict)) {
        grant_add(&approvals->grants, request,
                  now + approvals->gateway->config->approval.timeout_ms);
        request->approved = !request->cancelled && grant_take(&approvals->grants, request, now);
    }
    waiter->wake(waiter->context, request->approved ? NULL : verdicts[verdict].explanation);
}

/* The answer must name the request, so that a cached or replayed one approves nothing. */
static void on_webhook_answer(void *context, const json_t *answer, const char *failure)
{
    struct approval *approval = context;
    const json_t *approved = json_object_get(answer, "approved");

    if (!failure && !json_is_false(approved) &&
        !(json_is_true(approved) && text_equal(wire_text(answer, "id"), approval->id)))
        failure = "the answer needs the request's \"id\", and \"approved\" as true or false";
    if (failure)
        gateway_log(approval->approvals->gateway, "approval webhook: %s", failure);
    approval_decide(approval, failure                  ? VERDICT_FAILED
                              : json_is_true(approved) ? VERDICT_APPROVED
                                                       : VERDICT_DENIED);
}

static void ask_webhook(struct approval *approval)
{
    struct request *request = approval->request;
    const struct approval_config *config = &request->gateway->config->approval;
    json_t *arguments = json_object_get(request->params, "arguments");
    json_t *question =
        json_pack("{si ss ss ss so ss sI}", "schema", 1, "id", approval->id, "user",
                  request->principal->account->user, "tool", request->name, "arguments",
                  arguments ? json_incref(arguments) : json_object(), "digest", request->binding,
                  "expires", (json_int_t)time(NULL) + (config->timeout_ms + 999) / 1000);
    struct buf body = BUF_UNBOUNDED;

    wire_write(&body, question, WIRE_ASCII);
    fetch_json(request->gateway->fetcher,
               &(struct fetch_options){.url = config->webhook,
                                       .headers = {config->headers},
                                       .body = body.data,
                                       .body_length = body.length,
                                       .timeout_ms = config->timeout_ms + TIMER_SLACK_MS,
                                       .context = approval},
               on_webhook_answer);
    buf_free(&body);
    json_decref(question);
}

void approval_ask(struct request *request, struct waiter *waiter)
{
    struct approvals *approvals = request->gateway->approvals;
    int64_t now = clock_ms();

    request_binding(request);
    request->approved = grant_take(&approvals->grants, request, now);
    if (request->approved || approvals->open == MAX_OPEN) {
        waiter->wake(waiter->context, request->approved ? NULL : "too many calls await approval");
        return;
    }

    struct approval *approval = xmalloc(sizeof(*approval));

    *approval = (struct approval){.approvals = approvals,
                                  .request = request,
                                  .waiter = waiter,
                                  .deadline = now + request->gateway->config->approval.timeout_ms};
    tenant_new_id(approval->id);
    approvals->open++;
    if (!approvals->terminal) {
        ask_webhook(approval);
        return;
    }
    TAILQ_INSERT_TAIL(&approvals->queue, approval, in_queue);
    if (approval == TAILQ_FIRST(&approvals->queue))
        terminal_prompt(approvals->terminal, approval);
}

void approvals_tick(struct approvals *approvals, int64_t now)
{
    bool stopping = approvals->gateway->phase == PHASE_STOPPING;

    for (struct approval *first;
         (first = TAILQ_FIRST(&approvals->queue)) && (stopping || now >= first->deadline);)
        approval_decide(first, VERDICT_TIMED_OUT);
    grants_expire(&approvals->grants, now);
}

/* A tool that is withheld for now still counts: it was named rightly. */
static bool catalog_matches(const struct catalog *catalog, const char *glob)
{
    const char *name;
    json_t *entry;
    size_t i;

    json_array_foreach (catalog->listed, i, entry)
        if (glob_matches(glob, json_get_text(entry, "name")))
            return true;
    json_object_foreach (catalog->reported, name, entry)
        if (glob_matches(glob, name))
            return true;
    return false;
}

static bool may_match(const struct gateway *gateway, const char *glob)
{
    for (size_t i = 0; i < gateway->config->upstream_count; i++) {
        const struct upstream *upstream = &gateway->upstreams[i];

        if (upstream->listed ? catalog_matches(&upstream->shared->catalogs[LIST_TOOLS], glob)
                             : strchr(glob, '*') ||
                                   route_owns(gateway->config, upstream->config, LIST_TOOLS, glob))
            return true;
    }
    return false;
}

bool approvals_check_names(const struct gateway *gateway, struct error *error)
{
    const struct config *config = gateway->config;
    json_t *glob;
    size_t i;

    json_array_foreach (config->approval.tools, i, glob)
        if (!may_match(gateway, json_string_value(glob)))
            return jsonfile_fail(
                (struct jsonfile *)&config->file, "/approval/tools", error,
                "\"%s\" matches no tool that is offered, so it would guard nothing",
                json_string_value(glob));
    return true;
}

struct approvals *approvals_open(struct gateway *gateway, struct error *error)
{
    struct approvals *approvals = xcalloc(1, sizeof(*approvals));

    approvals->gateway = gateway;
    TAILQ_INIT(&approvals->queue);
    if (!gateway->config->approval.terminal ||
        (approvals->terminal = terminal_open(approvals, error)))
        return approvals;
    free(approvals);
    return NULL;
}

void approvals_close(struct approvals *approvals)
{
    if (!approvals)
        return;
    if (approvals->terminal)
        terminal_close(approvals->terminal);
    grants_expire(&approvals->grants, INT64_MAX);
    table_free(&approvals->grants);
    free(approvals);
}
