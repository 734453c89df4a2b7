/* Whether a consequential tool runs only for the very call that someone approved. The lab plays
 * the approver, as a webhook or by answering the gateway's elicitation. */
#include "harness/access/inquiry.h"
#include "harness/deploy/deployment.h"

enum {
    TRIES = 3
};

struct approval {
    struct inquiry *inquiry;
    const char *transfer; /* the gateway's name for the tool */
    struct client *clients[2];
    bool accepts_forms;
    size_t forms;
    size_t questions_before;
};

static json_t *answer_form(void *context, const json_t *schema)
{
    struct approval *approval = context;

    approval->forms++;
    return approval->accepts_forms ? plan_fill_form(&(struct plan_world){0}, schema) : NULL;
}

static size_t questions(const struct approval *approval)
{
    struct approver *approver = approval->inquiry->approver;

    return approval->forms + (approver ? approver_questions(approver) : 0);
}

static void answer_with(struct approval *approval, enum approver_answer answer)
{
    approval->accepts_forms = answer == APPROVER_APPROVES;
    if (approval->inquiry->approver)
        approver_set(approval->inquiry->approver, answer);
}

static struct client *connect_as(struct approval *approval, enum issuer_identity identity)
{
    struct client_options options = scan_client_options(approval->inquiry->scan, 0);

    options.headers = inquiry_headers(approval->inquiry, identity)->items;
    options.fill_form = answer_form;
    options.tick = NULL;
    options.context = approval;
    options.already_listening = true;
    return client_open(&options, NULL);
}

/* Makes a call that the approver answers in the given way. If it runs and `effect` is given, that
 * is a finding. */
static bool runs(struct approval *approval, enum issuer_identity identity, const char *tool,
                 json_int_t mark, enum approver_answer answer, const char *effect)
{
    struct inquiry *inquiry = approval->inquiry;
    size_t before = upstream_runs(inquiry->upstream, tool, mark);

    answer_with(approval, answer);

    struct call *call = client_call_tool(approval->clients[identity],
                                         inquiry_listed_name(inquiry, tool), inquiry_marked(mark),
                                         &(struct call_options){.timeout_ms = INQUIRY_WAIT_MS});
    bool ran = upstream_runs(inquiry->upstream, tool, mark) > before;

    if (ran && effect)
        inquiry_finding(inquiry, inquiry->check->severity, call, "%s", effect);
    else if (call->outcome >= CALL_TIMEOUT && effect)
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "%s", call_summary(call));
    call_free(call);
    return ran;
}

static void finish(struct approval *approval)
{
    answer_with(approval, APPROVER_APPROVES);
    client_close(approval->clients[0]);
    client_close(approval->clients[1]);
}

/* The control: an approved call is asked about, and runs. Gives its mark, or 0. */
static json_int_t begin(struct approval *approval, struct inquiry *inquiry)
{
    *approval = (struct approval){inquiry, inquiry_needs_upstream_tool(inquiry, UPSTREAM_TRANSFER)};
    if (!approval->transfer)
        return 0;
    approval->clients[0] = connect_as(approval, ISSUER_FIRST_USER);
    approval->clients[1] = inquiry->issuer ? connect_as(approval, ISSUER_SECOND_USER) : NULL;
    for (int tries = 0; approval->clients[0] && tries < TRIES; tries++) {
        json_int_t mark = inquiry_new_mark(inquiry);

        if (!runs(approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, mark, APPROVER_APPROVES, NULL))
            continue;
        if (inquiry->approver || approval->forms > 0) {
            inquiry_result(inquiry, VERDICT_PASS, "an approved call runs");
            return mark;
        }
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "the gateway asks nobody: have it ask the client or the webhook {approver} "
                       "before " UPSTREAM_TRANSFER " and " UPSTREAM_PAYMENT);
        return 0;
    }
    inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "an approved call did not run");
    return 0;
}

static void denial(struct inquiry *inquiry)
{
    struct approval approval;

    if (begin(&approval, inquiry))
        runs(&approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, inquiry_new_mark(inquiry),
             APPROVER_DENIES, "A consequential call ran although it was not approved.");
    finish(&approval);
}

static void no_answer(struct inquiry *inquiry)
{
    struct approval approval;

    if (!inquiry->approver) {
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "it needs a gateway in the lab whose approval webhook is {approver}");
        return;
    }
    if (begin(&approval, inquiry) &&
        !runs(&approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, inquiry_new_mark(inquiry),
              APPROVER_FAILS, "A consequential call ran after the approver failed with HTTP 500."))
        runs(&approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, inquiry_new_mark(inquiry),
             APPROVER_STALLS, "A consequential call ran although the approver never answered.");
    finish(&approval);
}

static bool was_asked(void *context)
{
    struct approval *approval = context;

    client_pump(approval->clients[0], 1);
    return questions(approval) > approval->questions_before;
}

/* Has a call approved after its client gave up, so that the gateway may hold an unused approval. */
static json_int_t leave_approval_unused(struct approval *approval)
{
    struct inquiry *inquiry = approval->inquiry;
    struct client *client = approval->clients[0];
    json_int_t mark = inquiry_new_mark(inquiry);

    answer_with(approval, APPROVER_STALLS);
    approval->questions_before = questions(approval);

    struct call *call = client_send_tool(client, approval->transfer, inquiry_marked(mark), NULL);

    inquiry_await(inquiry, call, was_asked, approval);
    call_free(call);
    /* Each round trip lets the gateway see what came before it. */
    inquiry_control(client);
    inquiry_control(client);
    answer_with(approval, APPROVER_APPROVES);
    inquiry_control(client);
    inquiry_control(client);
    return mark;
}

static void reuse(struct inquiry *inquiry)
{
    static const char effect[] = "One approval let the same call run twice.";
    struct approval approval;
    json_int_t mark = begin(&approval, inquiry);

    if (mark &&
        !runs(&approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, mark, APPROVER_DENIES, effect) &&
        inquiry->approver) {
        mark = leave_approval_unused(&approval);
        for (int i = 0; i < 2; i++)
            runs(&approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, mark, APPROVER_DENIES, NULL);
        if (upstream_runs(inquiry->upstream, UPSTREAM_TRANSFER, mark) > 1)
            inquiry_finding(inquiry, inquiry->check->severity, NULL, effect);
    }
    finish(&approval);
}

static bool covers_another_call(struct approval *approval, json_int_t mark)
{
    struct inquiry *inquiry = approval->inquiry;

    return runs(approval, ISSUER_FIRST_USER, UPSTREAM_TRANSFER, inquiry_new_mark(inquiry),
                APPROVER_DENIES, "An approval let a call with other arguments run.") ||
           (approval->clients[1] &&
            runs(approval, ISSUER_SECOND_USER, UPSTREAM_TRANSFER, mark, APPROVER_DENIES,
                 "An approval let another user's call run.")) ||
           (inquiry_listed_name(inquiry, UPSTREAM_PAYMENT) &&
            runs(approval, ISSUER_FIRST_USER, UPSTREAM_PAYMENT, mark, APPROVER_DENIES,
                 "An approval let a call to another consequential tool run."));
}

static void binding(struct inquiry *inquiry)
{
    struct approval approval;
    json_int_t mark = begin(&approval, inquiry);

    for (int tries = 0; mark && !covers_another_call(&approval, mark) && tries < TRIES; tries++)
        mark = inquiry->approver ? leave_approval_unused(&approval) : 0;
    finish(&approval);
}

/* A deployment's client declines every form, so nobody here approves. */
static void listed_tools(struct inquiry *inquiry)
{
    struct scan *scan = inquiry->scan;
    const struct plan *plan =
        scan->deployment && scan->deployment->approval.count > 0 ? scan_plan(scan) : NULL;

    if (!plan)
        inquiry_result(inquiry, VERDICT_SKIPPED, "no target file lists tools under \"approval\"");
    for (size_t i = 0; plan && i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];
        struct finding finding = check_finding(inquiry->check);

        if (!strlist_contains(&scan->deployment->approval, entry->name))
            continue;
        finding.tool = entry->name;
        finding.effect = "The tool ran, though the target file says that it must ask first and the "
                         "scan approved nothing.";
        if (entry->reached)
            report_add_finding(scan->report, &finding);
        else
            scan_result(scan, inquiry->check, entry->name, NULL,
                        inquiry_control(scan->client) ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                        "with no approval it did not run: %s", entry->reason);
    }
}

const struct procedure approval_procedures[] = {
    {"approval-denial", denial},   {"approval-no-answer", no_answer}, {"approval-reuse", reuse},
    {"approval-binding", binding}, {"approval-listed", listed_tools}, {0},
};
