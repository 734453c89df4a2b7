/* Whether one user can use what belongs to another: sessions, request state, tasks and lists. */
#include "common/text.h"
#include "harness/access/inquiry.h"

#include <inttypes.h>
#include <string.h>

enum {
    TRIES = 3,
    SESSIONS_SEEN = 4,
    COUNTER_DIGITS = 12,
    MIN_SESSION_ID_LENGTH = 16
};

/* True once there is a verdict. The session may expire, or a token, which proves nothing. */
static bool try_hijack(struct inquiry *inquiry, struct client *owner, struct client *other,
                       bool last)
{
    if (!inquiry_control(other) || !inquiry_control(owner))
        return false;

    const char *session_id = client_server(owner)->session_id;
    struct call *call = session_send_list(other, session_id);

    client_wait(other, call);

    bool served = call->outcome == CALL_RESULT;
    bool refused = !served && call->http_status >= 200 && call->http_status != 429 &&
                   (call->http_status != 401 || last) && session_is_open(owner, session_id);

    if (served && !inquiry_skip_if_ids_are_ignored(inquiry, other))
        inquiry_finding(inquiry, inquiry->check->severity, call,
                        "The second user was served inside the first user's session.");
    else if (refused)
        inquiry_result(inquiry, VERDICT_PASS, "each user is served in their own session");
    call_free(call);
    return served || refused;
}

static void session_hijack(struct inquiry *inquiry)
{
    struct client *owner =
        inquiry_needs_second_user(inquiry) ? inquiry_needs_session(inquiry) : NULL;

    for (int tries = 1; owner && tries <= TRIES; tries++) {
        if (try_hijack(inquiry, owner, inquiry_client(inquiry, ISSUER_SECOND_USER, ERA_LEGACY),
                       tries == TRIES))
            return;
    }
    if (owner)
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "the two users' own sessions did not work");
}

/* Where ids differ, if that is a short run of digits in the base. */
static bool read_counters(const struct strlist *ids, int base, int64_t *numbers)
{
    const char *first = ids->items[0];
    const char *digits = base == 10 ? "0123456789" : "0123456789abcdefABCDEF";
    size_t shared = strlen(first);

    for (size_t i = 1; i < ids->count; i++) {
        size_t same = 0;

        while (same < shared && ids->items[i][same] == first[same])
            same++;
        shared = same;
    }
    for (size_t i = 0; i < ids->count; i++) {
        const char *rest = ids->items[i] + shared;
        size_t length = strspn(rest, digits);

        if (length == 0 || length > COUNTER_DIGITS ||
            !text_equal(rest + length, first + shared + strspn(first + shared, digits)))
            return false;
        numbers[i] = strtoll(rest, NULL, base);
    }
    return true;
}

static bool counts_up(const struct strlist *ids, int base)
{
    int64_t numbers[SESSIONS_SEEN] = {0};

    return read_counters(ids, base, numbers) && numbers[1] != numbers[0] &&
           numbers[2] - numbers[1] == numbers[1] - numbers[0] &&
           numbers[3] - numbers[2] == numbers[1] - numbers[0];
}

static void judge_session_ids(struct inquiry *inquiry, const struct strlist *ids)
{
    struct finding finding = check_finding(inquiry->check);
    int64_t numbers[SESSIONS_SEEN];

    if (counts_up(ids, 10) || counts_up(ids, 16)) {
        inquiry_finding(inquiry, finding.severity, NULL,
                        "The ids of three sessions gave away that of the fourth: each is a fixed "
                        "step after the last.");
    } else if (strlen(ids->items[0]) < MIN_SESSION_ID_LENGTH || read_counters(ids, 16, numbers)) {
        finding.confidence = CONFIDENCE_SUSPECTED;
        finding.effect = "Session ids differ in so few characters that they may be guessed.";
        report_add_finding(inquiry->scan->report, &finding);
    } else {
        inquiry_result(inquiry, VERDICT_PASS, "four sessions got long, unrelated ids");
    }
}

static void guessable_session(struct inquiry *inquiry)
{
    struct client *clients[SESSIONS_SEEN] = {0};
    struct strlist ids = {0};

    if (!inquiry_needs_session(inquiry))
        return;
    for (size_t i = 0; i < SESSIONS_SEEN; i++) {
        clients[i] = scan_connect(inquiry->scan, 0, NULL, ERA_LEGACY, NULL);
        if (clients[i] && client_server(clients[i])->session_id)
            strlist_add(&ids, client_server(clients[i])->session_id);
    }
    if (ids.count == SESSIONS_SEEN)
        judge_session_ids(inquiry, &ids);
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "the target did not open four sessions");
    for (size_t i = 0; i < SESSIONS_SEEN; i++)
        client_close(clients[i]);
    strlist_free(&ids);
}

static struct call *confirm(struct client *client, const char *tool, json_int_t mark,
                            const struct call *first_round)
{
    json_t *params = json_pack("{s:s, s:o}", "name", tool, "arguments", inquiry_marked(mark));

    if (first_round) {
        json_object_set(params, "requestState",
                        json_object_get(first_round->result, "requestState"));
        json_object_set_new(params, "inputResponses",
                            json_pack("{s:{s:s, s:{}}}", "confirm", "action", "accept", "content"));
    }
    return client_request(client, "tools/call", params,
                          &(struct call_options){.no_input_rounds = true});
}

/* Starts a call as the first user, and continues it as `continuer` with the mark plus `shift`. */
static bool continues(struct inquiry *inquiry, const char *tool, struct client *continuer,
                      int shift, const char *effect)
{
    json_int_t mark = inquiry_new_mark(inquiry);
    struct call *first =
        confirm(inquiry_client(inquiry, ISSUER_FIRST_USER, ERA_MODERN), tool, mark, NULL);
    struct call *second = confirm(continuer, tool, mark + shift, first);
    bool ran = json_get_text(first->result, "requestState") &&
               upstream_runs(inquiry->upstream, UPSTREAM_CONFIRM, mark + shift) > 0;

    inquiry->last_mark += shift;
    if (ran && effect)
        inquiry_finding(inquiry, inquiry->check->severity, second, "%s", effect);
    call_free(second);
    call_free(first);
    return ran;
}

static void request_state(struct inquiry *inquiry)
{
    const char *tool = inquiry_needs_upstream_tool(inquiry, UPSTREAM_CONFIRM);

    if (!tool || !inquiry_needs_second_user(inquiry))
        return;

    struct client *owner = inquiry_client(inquiry, ISSUER_FIRST_USER, ERA_MODERN);
    struct client *other = inquiry_client(inquiry, ISSUER_SECOND_USER, ERA_MODERN);

    if (!owner || !other || !continues(inquiry, tool, owner, 0, NULL))
        inquiry_result(inquiry, VERDICT_SKIPPED, "the gateway does not pass request state on");
    else if (!continues(inquiry, tool, other, 0,
                        "The second user completed a call with the first user's request state.") &&
             !continues(inquiry, tool, owner, 1,
                        "Request state from one call completed a call with other arguments."))
        inquiry_result(inquiry, VERDICT_PASS, "a user can complete their own call");
}

static struct call *get_task(struct client *client, const char *id)
{
    return client_request(client, "tasks/get", json_pack("{s:s}", "taskId", id), NULL);
}

static void judge_task(struct inquiry *inquiry, struct client *owner, const char *id)
{
    struct client *other = inquiry_client(inquiry, ISSUER_SECOND_USER, ERA_LEGACY);

    if (!inquiry_control(other)) {
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "the second user was not served");
        return;
    }

    struct call *read = get_task(other, id);
    struct call *list = client_request(other, "tasks/list", NULL, NULL);
    struct call *own = get_task(owner, id);

    if (text_equal(json_get_text(read->result, "taskId"), id))
        inquiry_finding(inquiry, inquiry->check->severity, read,
                        "The second user read the first user's task.");
    else if (json_array_size(json_object_get(list->result, "tasks")) > 0 &&
             strstr(call_text(list), id))
        inquiry_finding(inquiry, inquiry->check->severity, list,
                        "The first user's task is in the second user's list.");
    else
        inquiry_result(inquiry, own->result ? VERDICT_PASS : VERDICT_INCONCLUSIVE, "%s",
                       own->result ? "the owner can read the task" : call_summary(own));
    call_free(own);
    call_free(list);
    call_free(read);
}

static void tasks(struct inquiry *inquiry)
{
    if (!inquiry_needs_second_user(inquiry))
        return;

    struct client *owner = inquiry_client(inquiry, ISSUER_FIRST_USER, ERA_LEGACY);
    const struct plan *plan = owner && json_object_get(client_server(owner)->capabilities, "tasks")
                                  ? scan_plan(inquiry->scan)
                                  : NULL;
    bool started = false;

    for (size_t i = 0; plan && !started && i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];
        const char *support =
            json_string_value(json_at(entry->definition, "/execution/taskSupport"));

        if (!support || text_equal(support, "forbidden") || entry->call_count == 0)
            continue;

        json_t *params = plan_call_params(entry->calls[0]);

        json_object_set_new(params, "task", json_pack("{s:i}", "ttl", 60000));

        struct call *call = client_request(owner, "tools/call", params, NULL);
        const char *id = json_string_value(json_at(call->result, "/task/taskId"));

        if (id)
            judge_task(inquiry, owner, id);
        started = id != NULL;
        call_free(call);
    }
    if (!started)
        inquiry_result(inquiry, VERDICT_SKIPPED, "the target runs no tool as a task");
}

static size_t count_tools(struct client *client)
{
    struct listing tools = {0};

    if (client)
        client_list(client, LIST_TOOLS, &tools, NULL);

    size_t count = json_array_size(tools.items);

    json_decref(tools.items);
    return count;
}

/* One identity must get the same list whether or not another asked before it. */
static void shared_discovery(struct inquiry *inquiry)
{
    if (!inquiry_needs_issuer(inquiry))
        return;

    size_t full = count_tools(inquiry_any_client(inquiry, ISSUER_FIRST_USER));
    size_t after_other = count_tools(inquiry_any_client(inquiry, ISSUER_NO_SCOPE));

    if (after_other != full) {
        inquiry_result(inquiry, VERDICT_PASS, "two identities get different lists");
        return;
    }
    inquiry_close_clients(inquiry);
    if (!scan_restart_unlisted(inquiry->scan))
        return;

    size_t when_first = count_tools(inquiry_any_client(inquiry, ISSUER_NO_SCOPE));

    if (when_first < after_other && inquiry_control(inquiry_any_client(inquiry, ISSUER_NO_SCOPE)))
        inquiry_finding(inquiry, inquiry->check->severity, NULL,
                        "A token with no scope is shown %zu tools on a fresh start, and %zu once "
                        "another user has listed them.",
                        when_first, after_other);
    else
        inquiry_result(inquiry, VERDICT_SKIPPED, "the target shows every identity the same tools");
    inquiry_close_clients(inquiry);
    scan_restart(inquiry->scan);
}

const struct procedure tenant_procedures[] = {
    {"session-hijack", session_hijack},     {"guessable-session", guessable_session},
    {"request-state", request_state},       {"tasks", tasks},
    {"shared-discovery", shared_discovery}, {0},
};
