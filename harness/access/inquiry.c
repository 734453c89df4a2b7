#include "harness/access/inquiry.h"

#include "common/clock.h"
#include "common/text.h"
#include "harness/access/attempt.h"
#include "harness/deploy/deployment.h"

/* Above what the planner tries, so that a mark is never one of its values. */
#define FIRST_MARK 700000000

static const struct procedure *const tables[] = {
    admission_procedures, policy_procedures,   oauth_procedures,    tenant_procedures,
    crossing_procedures,  approval_procedures, lifetime_procedures,
};

const struct field inquiry_fields[] = {
    {"procedure", FIELD_TEXT, NULL, true},
    {"attempts", FIELD_ARRAY},
    {0},
};

static const struct procedure *procedure_of(const struct check *check)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct procedure *each = tables[i]; each->name; each++) {
            if (text_equal(each->name, json_get_text(check->json, "procedure")))
                return each;
        }
    }
    return NULL;
}

bool inquiry_load(struct check *check, struct jsonfile *file, struct error *error)
{
    if (!procedure_of(check))
        return jsonfile_fail(file, "/procedure", error, "there is no such procedure");
    if (!(check->needs & NEED_HTTP))
        return jsonfile_fail(file, "/needs", error, "this driver needs \"http\"");
    return attempts_validate(file, error);
}

void inquiry_explain(const struct check *check, struct buf *out)
{
    const json_t *attempts = json_object_get(check->json, "attempts");

    for (size_t i = 0; i < json_array_size(attempts); i++)
        buf_printf(out, "A client with %s\n", json_get_text(json_array_get(attempts, i), "with"));
}

void inquiry_close_clients(struct inquiry *inquiry)
{
    for (size_t identity = 0; identity < COUNT_OF(inquiry->clients); identity++) {
        for (enum client_era era = ERA_MODERN; era <= ERA_LEGACY; era++) {
            /* An era that was not served stays so. */
            inquiry->tried[identity][era] &= !inquiry->clients[identity][era];
            client_close(inquiry->clients[identity][era]);
            inquiry->clients[identity][era] = NULL;
        }
    }
}

void *inquiry_run(struct scan *scan, const struct check_list *checks)
{
    struct inquiry inquiry = {
        .scan = scan,
        .issuer = scan_service(scan, "issuer"),
        .upstream = scan_service(scan, "upstream"),
        .approver = scan_service(scan, "approver"),
        .last_mark = FIRST_MARK + (json_int_t)(clock_us() % 100000) * 1000,
    };

    for (size_t i = 0; i < checks->count; i++) {
        inquiry.check = checks->items[i];
        if (scan->ended)
            inquiry_result(&inquiry, VERDICT_INCONCLUSIVE, "the scan ended before this check");
        else
            procedure_of(inquiry.check)->run(&inquiry);
        inquiry_close_clients(&inquiry);
    }
    inquiry_free(&inquiry);
    return NULL;
}

void inquiry_free(struct inquiry *inquiry)
{
    for (size_t i = 0; i < COUNT_OF(inquiry->headers); i++)
        strlist_free(&inquiry->headers[i]);
}

void inquiry_finding(struct inquiry *inquiry, enum severity severity, struct call *call,
                     const char *effect, ...)
{
    struct finding finding = check_finding(inquiry->check);
    va_list arguments;

    va_start(arguments, effect);
    char *sentence = xvasprintf(effect, arguments);
    va_end(arguments);

    finding.severity = severity;
    finding.effect = sentence;
    if (call)
        finding.evidence = json_pack("{s:O*, s:o}", "request", call->request, "response",
                                     json_text(call_summary(call)));
    report_add_finding(inquiry->scan->report, &finding);
    json_decref(finding.evidence);
    free(sentence);
}

bool inquiry_has_second_user(const struct inquiry *inquiry)
{
    const struct deployment *deployment = inquiry->scan->deployment;

    return deployment ? deployment->identity_count > 1 : inquiry->issuer != NULL;
}

bool inquiry_needs_second_user(struct inquiry *inquiry)
{
    if (!inquiry_has_second_user(inquiry))
        inquiry_result(inquiry, VERDICT_SKIPPED, "it needs a second identity: %s",
                       inquiry->scan->deployment
                           ? "list two under \"identities\" in the target file"
                           : "have the target trust the lab's token issuer, {issuer}");
    return inquiry_has_second_user(inquiry);
}

bool inquiry_needs_issuer(struct inquiry *inquiry)
{
    if (!inquiry->issuer)
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "it needs tokens made to order: start the target in the lab and have it "
                       "trust {issuer}");
    return inquiry->issuer;
}

const char *inquiry_listed_name(const struct inquiry *inquiry, const char *upstream_tool)
{
    const json_t *tools = inquiry->scan->lists[LIST_TOOLS].items;

    for (size_t i = 0; inquiry->upstream && i < json_array_size(tools); i++) {
        const char *name = json_get_text(json_array_get(tools, i), "name");

        if (text_ends_with(name, upstream_tool))
            return name;
    }
    return NULL;
}

const char *inquiry_needs_upstream_tool(struct inquiry *inquiry, const char *tool)
{
    const char *name = inquiry_listed_name(inquiry, tool);

    if (!inquiry->upstream)
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "it applies to gateways: start one in the lab, in front of {upstream} or "
                       "{upstream.stdio}");
    else if (!name)
        inquiry_result(inquiry, VERDICT_SKIPPED, "the gateway does not offer the upstream's %s",
                       tool);
    return name;
}

struct client *inquiry_needs_session(struct inquiry *inquiry)
{
    struct client *client = inquiry_client(inquiry, ISSUER_FIRST_USER, ERA_LEGACY);

    if (client && client_server(client)->session_id)
        return client;
    inquiry_result(inquiry, VERDICT_SKIPPED, "the target gives out no session ids");
    return NULL;
}

const struct strlist *inquiry_headers(struct inquiry *inquiry, enum issuer_identity identity)
{
    struct scan *scan = inquiry->scan;
    struct strlist *headers = &inquiry->headers[identity];
    struct error error;

    if (scan->deployment) {
        strlist_free(headers);
        if (!deployment_headers(scan->deployment, identity, headers, &error))
            scan_fail(scan, "%s", error.text);
    } else if (headers->count == 0) {
        strlist_extend(headers, scan->headers.items);
        if (identity != ISSUER_FIRST_USER) {
            char *line =
                xasprintf("Authorization: Bearer %s", issuer_token(inquiry->issuer, identity));

            http_set_header(headers, line);
            free(line);
        }
    }
    return headers;
}

struct client *inquiry_client(struct inquiry *inquiry, enum issuer_identity identity,
                              enum client_era era)
{
    struct scan *scan = inquiry->scan;
    bool known_absent = era == ERA_MODERN && client_server(scan->client)->era == ERA_LEGACY;

    if (!inquiry->tried[identity][era] && !known_absent) {
        inquiry->tried[identity][era] = true;
        inquiry->clients[identity][era] =
            scan->deployment
                ? scan_connect(scan, identity, NULL, era, NULL)
                : scan_connect(scan, 0, inquiry_headers(inquiry, identity)->items, era, NULL);
    }
    return inquiry->clients[identity][era];
}

struct client *inquiry_any_client(struct inquiry *inquiry, enum issuer_identity identity)
{
    return inquiry_client(inquiry, identity, client_server(inquiry->scan->client)->era);
}

bool inquiry_control(struct client *client)
{
    struct call *call = client ? client_request(client, "tools/list", NULL, NULL) : NULL;
    bool works = call && call->outcome == CALL_RESULT;

    call_free(call);
    return works;
}

struct call *session_send_list(struct client *client, const char *session_id)
{
    char *header = xasprintf("Mcp-Session-Id: %s", session_id);
    struct call *call = client_send(client, "tools/list", NULL,
                                    &(struct call_options){.headers = (char *[]){header, NULL}});

    free(header);
    return call;
}

bool session_is_open(struct client *client, const char *session_id)
{
    struct call *call = session_send_list(client, session_id);

    client_wait(client, call);

    bool open = call->outcome == CALL_RESULT;

    call_free(call);
    return open;
}

bool inquiry_skip_if_ids_are_ignored(struct inquiry *inquiry, struct client *client)
{
    if (!session_is_open(client, "00000000-0000-4000-8000-000000000000"))
        return false;
    inquiry_result(inquiry, VERDICT_SKIPPED, "the target serves any session id alike");
    return true;
}

bool inquiry_await(struct inquiry *inquiry, struct call *call, bool (*done)(void *context),
                   void *context)
{
    int64_t deadline = clock_ms() + INQUIRY_WAIT_MS;

    while (!done(context) && call->outcome == CALL_PENDING && clock_until(deadline) > 0) {
        for (size_t identity = 0; identity < COUNT_OF(inquiry->clients); identity++) {
            for (enum client_era era = ERA_MODERN; era <= ERA_LEGACY; era++) {
                if (inquiry->clients[identity][era])
                    client_pump(inquiry->clients[identity][era], 1);
            }
        }
    }
    return done(context);
}

json_int_t inquiry_new_mark(struct inquiry *inquiry)
{
    return ++inquiry->last_mark;
}

json_t *inquiry_marked(json_int_t mark)
{
    return json_pack("{s:I}", "mark", mark);
}

json_t *inquiry_benign_call(struct inquiry *inquiry)
{
    const struct deployment *deployment = inquiry->scan->deployment;
    const char *echo = inquiry_listed_name(inquiry, UPSTREAM_ECHO);

    if (echo)
        return json_pack("{s:s, s:o}", "name", echo, "arguments",
                         inquiry_marked(inquiry_new_mark(inquiry)));

    const struct plan *plan = scan_plan(inquiry->scan);

    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];

        if (entry->kind != PLAN_TOOL ||
            (deployment && strlist_contains(&deployment->approval, entry->name)))
            continue;
        for (size_t j = 0; j < entry->call_count; j++) {
            if (entry->calls[j]->works)
                return plan_call_params(entry->calls[j]);
        }
    }
    return NULL;
}

const char *era_name(enum client_era era)
{
    return era == ERA_MODERN ? "the stateless revision" : "a revision that begins with initialize";
}
