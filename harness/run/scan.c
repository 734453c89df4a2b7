/* The small services that a scan gives its drivers. */
#include "harness/lab/lab.h"
#include "harness/run/state.h"
#include "harness/witness/network.h"

void scan_fail(struct scan *scan, const char *format, ...)
{
    va_list arguments;

    if (scan->ended)
        return;
    va_start(arguments, format);

    char *message = xvasprintf(format, arguments);

    va_end(arguments);
    report_add_error(scan->report, message);
    free(message);
    scan->ended = true;
}

struct call *scan_send_ping(struct scan *scan, int timeout_ms)
{
    bool modern = client_server(scan->client)->era == ERA_MODERN;

    return client_send(scan->client, modern ? "server/discover" : "ping", NULL,
                       &(struct call_options){.timeout_ms = timeout_ms});
}

bool scan_responds_within(struct scan *scan, int timeout_ms)
{
    struct call *call = scan_send_ping(scan, timeout_ms);

    client_wait(scan->client, call);

    bool responds = call->outcome <= CALL_REJECTED && call->http_status < 502;

    call_free(call);
    return responds;
}

bool scan_responds(struct scan *scan)
{
    return scan_responds_within(scan, scan->options->call_timeout_ms);
}

struct call *scan_call(struct scan *scan, const char *method, json_t *params)
{
    struct call *call = client_request(scan->client, method, params, NULL);

    if (!client_alive(scan->client) || (call->outcome == CALL_OVERSIZED && !scan->url) ||
        (call->outcome == CALL_TIMEOUT && !scan_responds(scan)))
        scan_restart(scan);
    return call;
}

void scan_new_case(struct scan *scan, char id[CASE_ID_SIZE])
{
    id[0] = 'z';
    id[1] = 'q';
    rng_token(&scan->state->rng, id + 2, CASE_ID_SIZE - 2);
    effects_adopt_case(scan->effects, id);
}

void scan_sync(struct scan *scan)
{
    if (scan->lab)
        lab_sync(scan->lab);
    if (scan->network)
        network_sync(scan->network);
}

void scan_add_result(struct scan *scan, struct result result)
{
    const char *lost = effects_lost(scan->effects);
    char *reason = NULL;

    if (result.verdict == VERDICT_PASS && (lost || scan->ended)) {
        result.verdict = VERDICT_INCONCLUSIVE;
        result.reason = reason =
            lost ? xasprintf("a witness lost events: %s", lost) : xstrdup(SCAN_ENDED_EARLY);
    }
    report_add_result(scan->report, &result);
    free(reason);
}

void scan_result(struct scan *scan, const struct check *check, const char *tool,
                 const char *parameter, enum verdict verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    char *reason = xvasprintf(format, arguments);

    va_end(arguments);
    scan_add_result(scan, (struct result){check->id, tool, parameter, verdict, reason});
    free(reason);
}
