/* Sends malformed messages. How the target answers them does not matter: a finding is a crash or a
 * hang, which the same message causes again on a fresh start. */
#include "harness/lab/lab.h"
#include "harness/malformed/messages.h"
#include "harness/run/driver.h"

/* For a crash that follows the reply, such as an exception in a later task. */
#define GRACE_MS 100

enum harm {
    HARM_NONE,
    HARM_HANG,
    HARM_CRASH,
};

/* A target that looks asleep for good may have a timer that cannot be seen. So a hasty wait only
 * narrows the search, and a finding needs a full one. */
enum wait {
    WAIT_HASTY,
    WAIT_FULL,
};

static bool answers(struct scan *scan, enum wait wait)
{
    struct call *call = client_send(scan->client, "tools/list", NULL, NULL);

    if (wait == WAIT_HASTY)
        scan_await_answer(scan, call);
    else
        client_wait(scan->client, call);

    bool answered = call->outcome == CALL_RESULT || (call->outcome == CALL_ERROR && !scan->url);

    call_free(call);
    return answered;
}

/* Ending the session that misbehaved is a defence. The harm would be to other clients. */
static bool serves_a_new_client(struct scan *scan)
{
    struct client *client = scan_connect(scan, 0, NULL, client_server(scan->client)->era, NULL);

    if (client)
        client_close(client);
    return client != NULL;
}

static enum harm harm_done(struct scan *scan, int grace_ms, enum wait wait)
{
    bool answered = answers(scan, wait);

    if (scan->lab && lab_exited(scan->lab, answered ? grace_ms : GRACE_MS))
        return HARM_CRASH;
    if (answered)
        return HARM_NONE;
    if (scan->url && serves_a_new_client(scan)) {
        scan_restart(scan);
        return HARM_NONE;
    }
    return client_alive(scan->client) ? HARM_HANG : HARM_CRASH;
}

static enum harm try_messages(struct scan *scan, const struct check *check, size_t first,
                              size_t count, enum wait wait)
{
    messages_send(scan, check, first, count);
    return harm_done(scan, GRACE_MS, wait);
}

static void report_harm(struct scan *scan, const struct check *check, size_t index, enum harm harm,
                        bool repeated)
{
    struct finding finding = check_finding(check);
    struct buf ending = BUF_INIT(4 * KIB);
    char *effect = xasprintf("The target %s after this message, %s.",
                             harm == HARM_CRASH ? "crashed" : "stopped answering",
                             repeated ? "and again on a fresh start" : "and did not come back");

    finding.evidence = json_object();
    finding.effect = effect;
    finding.confidence = repeated ? CONFIDENCE_CONFIRMED : CONFIDENCE_SUSPECTED;
    /* A stdio server has one client, which can end it anyway. */
    if (!scan->url && finding.severity > SEVERITY_LOW)
        finding.severity = SEVERITY_LOW;
    if (scan->lab && harm == HARM_CRASH)
        lab_explain_failure(scan->lab, &ending);
    json_set_text(finding.evidence, "request", messages_text(check, index));
    json_set_text(finding.evidence, "response", ending.data);
    report_add_finding(scan->report, &finding);
    json_decref(finding.evidence);
    buf_free(&ending);
    free(effect);
}

/* On a fresh target. True if one message does harm twice, each time with a fresh start before it.
 */
static bool find_culprit(struct scan *scan, const struct check *check)
{
    for (size_t i = 0; i < messages_count(check) && !scan->ended; i++) {
        enum harm harm = try_messages(scan, check, i, 1, WAIT_HASTY);

        if (harm == HARM_NONE)
            continue;

        bool restarted = scan_restart(scan) && answers(scan, WAIT_FULL);

        if (!restarted || try_messages(scan, check, i, 1, WAIT_FULL) == harm) {
            report_harm(scan, check, i, harm, restarted);
            return true;
        }
        scan_restart(scan);
    }
    return false;
}

static void record_pass(struct scan *scan, const struct check *check)
{
    scan_add_result(scan, (struct result){check->id, .verdict = VERDICT_PASS,
                                          .reason = "the target went on answering",
                                          .cases = messages_count(check)});
}

static void examine(struct scan *scan, const struct check *check)
{
    size_t count = messages_count(check);
    enum harm harm = scan->ended ? HARM_CRASH : try_messages(scan, check, 0, count, WAIT_HASTY);

    if (harm != HARM_NONE && scan_restart(scan) && find_culprit(scan, check)) {
        scan_restart(scan);
        return;
    }
    if (harm == HARM_HANG && !scan->ended &&
        (harm = try_messages(scan, check, 0, count, WAIT_FULL)) != HARM_NONE)
        scan_restart(scan);
    if (harm == HARM_NONE)
        record_pass(scan, check);
    else
        scan_result(scan, check, NULL, NULL, VERDICT_INCONCLUSIVE, "%s",
                    scan->ended ? SCAN_ENDED_EARLY
                                : "the target failed once, but no single message repeats that");
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    bool works = answers(scan, WAIT_FULL) || (scan_restart(scan) && answers(scan, WAIT_FULL));
    bool unharmed = works && scan->lab;

    /* Most targets take it all, and then need no pause after each check. */
    for (size_t i = 0; unharmed && i < checks->count; i++) {
        messages_send(scan, checks->items[i], 0, messages_count(checks->items[i]));
        unharmed = harm_done(scan, i + 1 == checks->count ? GRACE_MS : 0, WAIT_HASTY) == HARM_NONE;
    }
    if (works && !unharmed)
        scan_restart(scan);
    for (size_t i = 0; i < checks->count; i++) {
        if (!works)
            scan_result(scan, checks->items[i], NULL, NULL, VERDICT_INCONCLUSIVE,
                        "the target does not answer a well-formed tools/list");
        else if (unharmed)
            record_pass(scan, checks->items[i]);
        else
            examine(scan, checks->items[i]);
    }
    return NULL;
}

const struct driver driver_malformed = {
    .name = "malformed",
    .phase = DRIVER_DISRUPT,
    .per_era = true,
    .fields = messages_fields,
    .load = messages_load,
    .explain = messages_explain,
    .run = run,
};
