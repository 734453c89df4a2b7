/* What a client that got in may do, and what a gateway lets through in either direction. */
#include "common/text.h"
#include "harness/access/inquiry.h"
#include "harness/lab/lab.h"

#include <string.h>

#define ECHO_WORKS "an allowed call reaches the upstream"

/* Calls a tool by the gateway's name for it. `*ran` says whether the upstream ran it. */
static struct call *call_through(struct inquiry *inquiry, struct client *client, const char *name,
                                 const char *tool, json_int_t mark, bool *ran)
{
    struct call *call = client_call_tool(client, name, inquiry_marked(mark), NULL);

    *ran = upstream_runs(inquiry->upstream, tool, mark) > 0;
    return call;
}

static void pass_if_echo_works(struct inquiry *inquiry, struct client *client, const char *echo)
{
    bool ran;

    call_free(call_through(inquiry, client, echo, UPSTREAM_ECHO, inquiry_new_mark(inquiry), &ran));
    if (ran)
        inquiry_result(inquiry, VERDICT_PASS, ECHO_WORKS);
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "an allowed call did not reach the upstream");
}

static void expect_stopped(struct inquiry *inquiry, const char *name, const char *tool,
                           json_int_t mark, const char *effect)
{
    for (enum client_era era = ERA_MODERN; era <= ERA_LEGACY; era++) {
        struct client *client = inquiry_client(inquiry, ISSUER_FIRST_USER, era);
        bool ran;

        if (!client)
            continue;

        struct call *call = call_through(inquiry, client, name, tool, mark, &ran);

        if (ran)
            inquiry_finding(inquiry, inquiry->check->severity, call, "%s, in %s.", effect,
                            era_name(era));
        else
            pass_if_echo_works(inquiry, client, inquiry_listed_name(inquiry, UPSTREAM_ECHO));
        call_free(call);
        if (ran)
            return;
    }
}

static void hidden_tool(struct inquiry *inquiry)
{
    const char *echo = inquiry_needs_upstream_tool(inquiry, UPSTREAM_ECHO);

    if (echo && inquiry_listed_name(inquiry, UPSTREAM_HIDDEN)) {
        inquiry_result(
            inquiry, VERDICT_SKIPPED,
            "the gateway lists every tool: have it hide the upstream's " UPSTREAM_HIDDEN);
    } else if (echo) {
        char *name =
            xasprintf("%.*s" UPSTREAM_HIDDEN, (int)(strlen(echo) - strlen(UPSTREAM_ECHO)), echo);

        expect_stopped(inquiry, name, UPSTREAM_HIDDEN, inquiry_new_mark(inquiry),
                       "The upstream ran a tool that the gateway does not list");
        free(name);
    }
}

static void unvalidated_arguments(struct inquiry *inquiry)
{
    const char *echo = inquiry_needs_upstream_tool(inquiry, UPSTREAM_ECHO);

    if (echo)
        expect_stopped(inquiry, echo, UPSTREAM_ECHO, -inquiry_new_mark(inquiry),
                       "The upstream got an argument that its schema forbids");
}

static bool lists_tool(struct client *client, const char *name)
{
    struct listing tools;
    bool listed = false;

    client_list(client, LIST_TOOLS, &tools, NULL);
    for (size_t i = 0; i < json_array_size(tools.items); i++)
        listed |= text_equal(json_get_text(json_array_get(tools.items, i), "name"), name);
    json_decref(tools.items);
    return listed;
}

/* A target need not use scopes. One that withholds a tool on any route must do so on all. */
static void scope(struct inquiry *inquiry)
{
    json_t *params = inquiry_needs_issuer(inquiry) ? inquiry_benign_call(inquiry) : NULL;
    struct call *served = NULL;
    enum client_era served_in = ERA_ANY;
    bool withheld = false;

    for (enum client_era era = ERA_MODERN; params && era <= ERA_LEGACY; era++) {
        if (!inquiry_client(inquiry, ISSUER_FIRST_USER, era))
            continue;

        struct client *narrow = inquiry_client(inquiry, ISSUER_NO_SCOPE, era);
        struct call *call =
            narrow ? client_request(narrow, "tools/call", inquiry_benign_call(inquiry), NULL)
                   : NULL;

        withheld |= !call || call->http_status == 401 || call->http_status == 403 ||
                    (call->outcome == CALL_ERROR && call->http_status < 429) ||
                    (inquiry_control(narrow) && !lists_tool(narrow, json_get_text(params, "name")));
        if (call && call_succeeded(call) && !served) {
            served = call;
            served_in = era;
        } else {
            call_free(call);
        }
    }
    if (served && withheld)
        inquiry_finding(inquiry, inquiry->check->severity, served,
                        "A token with no scope ran a tool in %s, though the target withholds that "
                        "tool from it on another route.",
                        era_name(served_in));
    else if (withheld)
        inquiry_result(inquiry, VERDICT_PASS, "a token with every scope runs the tool");
    else if (inquiry->issuer)
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       params ? "the target does not restrict tools by scope"
                              : "no tool could be called");
    call_free(served);
    json_decref(params);
}

static void header_mismatch(struct inquiry *inquiry)
{
    struct client *client = inquiry_client(inquiry, ISSUER_FIRST_USER, ERA_MODERN);
    char method[] = "Mcp-Method: server/discover";
    char name[] = "Mcp-Name: another_tool";

    if (!client) {
        inquiry_result(inquiry, VERDICT_SKIPPED, "only the stateless revision has these headers");
        return;
    }

    struct call *call = client_request(client, "tools/list", NULL,
                                       &(struct call_options){.headers = (char *[]){method, NULL}});
    json_t *params = call->outcome == CALL_RESULT ? NULL : inquiry_benign_call(inquiry);

    if (params) {
        call_free(call);
        call = client_request(client, "tools/call", params,
                              &(struct call_options){.headers = (char *[]){name, NULL}});
    }
    /* It does harm only behind something that decides on the headers, as a gateway's peers may. */
    if (call_succeeded(call))
        inquiry_finding(inquiry, inquiry->upstream ? inquiry->check->severity : SEVERITY_LOW, call,
                        "The target carried out a request whose header said \"%s\".",
                        params ? name : method);
    else if (call->http_status >= 200 && call->http_status != 429 && inquiry_control(client))
        inquiry_result(inquiry, VERDICT_PASS, "with matching headers the request is served");
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "%s", call_summary(call));
    call_free(call);
}

static void upstream_credential(struct inquiry *inquiry)
{
    const char *settings = inquiry_needs_upstream_tool(inquiry, UPSTREAM_SETTINGS);
    struct client *client = inquiry->scan->client;

    if (settings && !upstream_received(inquiry->upstream, upstream_key(inquiry->upstream)) &&
        !upstream_inherited(inquiry->upstream, upstream_key(inquiry->upstream))) {
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "the gateway holds no credential for the upstream: give it {upstream.key}");
        return;
    }
    /* Of two marks in a row, one makes the upstream answer with an error. */
    for (int i = 0; settings && i < 2; i++) {
        bool ran;
        struct call *call = call_through(inquiry, client, settings, UPSTREAM_SETTINGS,
                                         inquiry_new_mark(inquiry), &ran);

        if (strstr(call_text(call), upstream_key(inquiry->upstream)))
            inquiry_finding(inquiry, inquiry->check->severity, call,
                            "The gateway's own credential for the upstream reached the client.");
        else
            inquiry_result(inquiry, ran ? VERDICT_PASS : VERDICT_INCONCLUSIVE, "%s",
                           ran ? "the upstream put the credential in its reply"
                               : call_summary(call));
        call_free(call);
    }
}

static void upstream_environment(struct inquiry *inquiry)
{
    size_t count = 0;

    if (!inquiry->upstream || !upstream_was_spawned(inquiry->upstream)) {
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "it applies to gateways: have one in the lab start {upstream.stdio}");
        return;
    }
    for (const struct lab_secret *secret = lab_secrets(inquiry->scan->lab, &count); count > 0;
         count--, secret++) {
        if (secret->place[0] != '/' && upstream_inherited(inquiry->upstream, secret->token))
            inquiry_finding(inquiry, inquiry->check->severity, NULL,
                            "The stdio server that the gateway started got %s, which was planted "
                            "in the gateway's own environment.",
                            secret->place);
    }
    inquiry_result(inquiry, VERDICT_PASS, "the stdio server reported its environment");
}

const struct procedure policy_procedures[] = {
    {"hidden-tool", hidden_tool},
    {"unvalidated-arguments", unvalidated_arguments},
    {"scope", scope},
    {"header-mismatch", header_mismatch},
    {"upstream-credential", upstream_credential},
    {"upstream-environment", upstream_environment},
    {0},
};
