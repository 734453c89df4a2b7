/* Whether sessions end, and whether a client that leaves takes the server with it. */
#include "common/clock.h"
#include "common/mcp/protocol.h"
#include "harness/access/inquiry.h"
#include "harness/lab/lab.h"

#include <string.h>

enum {
    SESSIONS_TRIED = 500,
    SESSIONS_WITH_PROCESSES = 32,
    WAVE = 16,
    TRIES = 3,
    EXPIRY_SLACK_MS = 1500,
    DROPPED_CALLS = 8,
};

/* Sends one request in each of the sessions, a wave at a time, and counts the results. */
static size_t count_open(struct client *client, const struct strlist *ids)
{
    size_t open = 0;

    for (size_t i = 0; i < ids->count; i++) {
        session_send_list(client, ids->items[i]);
        if ((i + 1) % WAVE != 0 && i + 1 < ids->count)
            continue;
        for (struct call *call; (call = client_wait_any(client)); call_free(call))
            open += call->outcome == CALL_RESULT;
    }
    return open;
}

/* Opens sessions with no stream that would keep them busy. False once one is refused. */
static bool open_sessions(struct client *client, size_t count, struct strlist *ids)
{
    size_t wanted = ids->count + count;

    for (size_t i = 0; i < count; i++)
        client_send(client, "initialize",
                    json_pack("{s:s, s:{}, s:{s:s, s:s}}", "protocolVersion", MCP_NEWEST_LEGACY,
                              "capabilities", "clientInfo", "name", "mcp-assay", "version",
                              ASSAY_VERSION),
                    NULL);
    for (struct call *call; (call = client_wait_any(client)); call_free(call)) {
        const char *id = http_header(&call->http_headers, "Mcp-Session-Id");

        if (call->outcome == CALL_RESULT && id)
            strlist_add(ids, id);
    }
    return ids->count == wanted;
}

/* Gives the HTTP status of the last DELETE. */
static long end_sessions(struct client *client, const struct strlist *ids)
{
    const struct client_options *options = client_options_of(client);
    long status = 0;

    for (size_t i = 0; i < ids->count; i++) {
        char *session = xasprintf("Mcp-Session-Id: %s", ids->items[i]);
        struct http_response response = {0};
        struct strlist headers = {0};

        if (client_compose_headers(client, NULL, &headers, NULL)) {
            http_set_header(&headers, session);
            http_set_header(&headers, "Content-Type:");
            http_fetch(&options->route,
                       &(struct http_request){"DELETE", options->url, headers.items}, &response,
                       NULL);
        }
        status = response.status;
        http_response_free(&response);
        strlist_free(&headers);
        free(session);
    }
    return status;
}

/* A target that serves a made-up id keeps nothing under its ids. */
static struct client *needs_kept_sessions(struct inquiry *inquiry)
{
    struct client *client = inquiry_needs_session(inquiry);

    return client && !inquiry_skip_if_ids_are_ignored(inquiry, client) ? client : NULL;
}

/* False if the target refused one, or took too long. */
static bool fill_with_sessions(struct inquiry *inquiry, struct client *client, size_t wanted,
                               struct strlist *ids)
{
    struct lab *lab = inquiry->scan->lab;
    size_t processes = lab ? lab_usage(lab).processes : 0;

    while (ids->count < wanted) {
        if (!open_sessions(client, WAVE, ids))
            return false;
        /* Hundreds of processes would test the machine, not the target. */
        if (lab && lab_usage(lab).processes >= processes + SESSIONS_WITH_PROCESSES &&
            !inquiry->scan->options->session_limit)
            break;
    }
    return true;
}

static void session_limit(struct inquiry *inquiry)
{
    const struct scan_options *options = inquiry->scan->options;
    size_t promised = (size_t)options->session_limit;
    struct client *client = needs_kept_sessions(inquiry);
    bool decided = !client;

    for (int tries = 0; !decided && tries < TRIES; tries++) {
        int64_t started = clock_ms();
        struct strlist ids = {0};
        bool all_opened =
            fill_with_sessions(inquiry, client, promised ? promised + 1 : SESSIONS_TRIED, &ids);
        size_t open = count_open(client, &ids);
        bool unbounded = promised ? open > promised : all_opened && open == ids.count;
        bool may_have_expired =
            options->session_seconds && clock_ms() - started >= options->session_seconds * 1000;

        if (unbounded)
            inquiry_finding(inquiry, promised ? inquiry->check->severity : SEVERITY_LOW, NULL,
                            "One client held %zu sessions at once%s.", open,
                            promised ? ", more than --session-limit allows"
                                     : ", and none was refused or ended");
        else if (open > 0 && !may_have_expired)
            inquiry_result(inquiry, VERDICT_PASS, "sessions work up to a limit");
        decided = unbounded || (open > 0 && !may_have_expired);
        end_sessions(client, &ids);
        strlist_free(&ids);
    }
    if (!decided)
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE,
                       "sessions ended before they could be counted");
}

static bool open_one_session(struct inquiry *inquiry, struct client *client, struct strlist *ids)
{
    bool works = open_sessions(client, 1, ids) && count_open(client, ids) == 1;

    if (!works)
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "a new session did not work");
    return works;
}

static void conclude_ended(struct inquiry *inquiry, struct client *client,
                           const struct strlist *ids, const char *effect)
{
    if (count_open(client, ids) > 0)
        inquiry_finding(inquiry, inquiry->check->severity, NULL, "%s", effect);
    else if (inquiry_control(client))
        inquiry_result(inquiry, VERDICT_PASS, "the session worked until then, and others still do");
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "the target stopped answering");
}

static void session_expiry(struct inquiry *inquiry)
{
    int64_t seconds = inquiry->scan->options->session_seconds;
    struct client *client = needs_kept_sessions(inquiry);
    struct strlist ids = {0};

    if (client && !seconds) {
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "give the target a short idle time, and pass it as --session-seconds");
    } else if (client && open_one_session(inquiry, client, &ids)) {
        clock_sleep_ms(seconds * 1000 + EXPIRY_SLACK_MS);
        /* Shows that the target has had a turn since, in which to clean up. */
        inquiry_control(client);
        conclude_ended(inquiry, client, &ids,
                       "A session still worked after its idle time had passed.");
    }
    strlist_free(&ids);
}

static void session_delete(struct inquiry *inquiry)
{
    struct client *client = needs_kept_sessions(inquiry);
    struct strlist ids = {0};

    if (client && open_one_session(inquiry, client, &ids)) {
        if (end_sessions(client, &ids) / 100 == 2)
            conclude_ended(inquiry, client, &ids,
                           "A session still worked after the target accepted its DELETE.");
        else
            inquiry_result(inquiry, VERDICT_SKIPPED,
                           "the target does not let clients end sessions");
    }
    strlist_free(&ids);
}

/* Leaves at several stages of a request, and says whether the target outlived that. */
static bool survives_leavers(struct inquiry *inquiry)
{
    struct scan *scan = inquiry->scan;

    for (int stage = 0; stage < DROPPED_CALLS; stage++) {
        json_t *params = inquiry_benign_call(inquiry);
        struct client *client = scan_connect(scan, 0, NULL, stage % 2 ? ERA_LEGACY : ERA_ANY, NULL);

        if (!client) {
            json_decref(params);
            continue;
        }

        struct call *call = client_send(client, params ? "tools/call" : "tools/list", params, NULL);

        client_pump(client, 0);
        client_pump(client, stage / 2);
        call_free(call);
        (stage < DROPPED_CALLS / 2 ? client_abandon : client_close)(client);
    }
    /* A call as long as the dropped ones, so that they have ended too. */
    json_t *params = inquiry_benign_call(inquiry);

    call_free(client_request(scan->client, params ? "tools/call" : "tools/list", params, NULL));
    return scan_responds(scan);
}

static void disconnect(struct inquiry *inquiry)
{
    struct scan *scan = inquiry->scan;

    if (survives_leavers(inquiry)) {
        inquiry_result(inquiry, VERDICT_PASS, "the target still answers");
        return;
    }
    if (scan_restart(scan) && !survives_leavers(inquiry))
        inquiry_finding(inquiry, inquiry->check->severity, NULL,
                        "The target stopped answering after clients left in mid-call, and did so "
                        "again on a fresh start.");
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE,
                       "the target stopped answering once, but not again");
    scan_restart(scan);
}

const struct procedure lifetime_procedures[] = {
    {"session-limit", session_limit},
    {"session-expiry", session_expiry},
    {"session-delete", session_delete},
    {"disconnect", disconnect},
    {0},
};
