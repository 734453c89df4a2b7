/* Agrees on a revision: server/discover first, then initialize, then HTTP+SSE. */
#include "common/clock.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "harness/client/internal.h"

#include <string.h>

/* How long a stdio server that has read the probe may stay silent before it counts as legacy. */
enum {
    PROBE_SILENCE_MS = 5000,
    RECONNECT_MS = 20
};

static void adopt(struct client *client, enum client_era era, json_t *greeting)
{
    const json_t *identity =
        era == ERA_MODERN ? json_object_get(json_object_get(greeting, "_meta"), MCP_META_SERVER)
                          : json_object_get(greeting, "serverInfo");
    struct server_info *server = &client->server;

    client->greeting = json_incref(greeting);
    server->greeting = greeting;
    server->era = era;
    server->revision = era == ERA_MODERN ? MCP_MODERN : json_get_text(greeting, "protocolVersion");
    server->name = json_get_text_or(identity, "name", "");
    server->version = json_get_text_or(identity, "version", "");
    server->instructions = json_get_text(greeting, "instructions");
    server->capabilities = json_object_get(greeting, "capabilities");
}

static bool refuse(const struct client *client, struct call *call, const char *method,
                   struct error *error)
{
    if (call->http_status == 401 || call->http_status == 403)
        return fail(
            error,
            "the target answered HTTP %ld: it needs credentials, or did not accept those it "
            "got. Pass them with --header \"Authorization: Bearer ...\", or under "
            "\"headers\" in the target file",
            call->http_status);
    if (call->http_status == 429)
        return fail(error, "the target is throttling us (HTTP 429)");
    if (call->outcome == CALL_TIMEOUT)
        return fail(error, "the target did not answer within %g s",
                    client->options.start_timeout_ms / 1000.0);
    if (call->outcome == CALL_BROKEN)
        return fail(error, "%s", call->problem);
    return fail(error, "%s failed: %s", method, call_summary(call));
}

/* Sends the first request, waiting for an HTTP server's port to open. */
static struct call *send_opener(struct client *client, const char *method, json_t *params,
                                int64_t deadline)
{
    for (;; clock_sleep_ms(RECONNECT_MS)) {
        struct call_options options = {.timeout_ms = clock_until(deadline) + 1};
        struct call *call = client_send(client, method, json_incref(params), &options);

        if (client->options.url)
            client_wait(client, call);
        if (!client->port_closed || client->reached || client->problem ||
            client->options.already_listening || clock_until(deadline) < 2 * RECONNECT_MS) {
            json_decref(params);
            return call;
        }
        call_free(call);
    }
}

static void take_session(struct client *client, const struct call *initialize)
{
    const char *id = http_header(&initialize->http_headers, "Mcp-Session-Id");

    free(client->session_id);
    client->server.session_id = client->session_id = id && *id ? xstrdup(id) : NULL;
    client_notify(client, "notifications/initialized", NULL);
    /* Separate connections keep no order, and a server may refuse what overtakes this. */
    while (client->options.url && http_is_telling(client) && !client->problem)
        client_pump(client, 1);
    if (client->options.url && !client->sse_endpoint &&
        (client->options.fill_form || client->options.root))
        http_listen(client, false, NULL);
}

static struct call *initialize(struct client *client, const char *revision, int64_t deadline)
{
    struct call *call =
        send_opener(client, "initialize",
                    json_pack("{s:s, s:o, s:o}", "protocolVersion", revision, "capabilities",
                              client_capabilities(client), "clientInfo", client_identity(client)),
                    deadline);

    client_wait(client, call);
    return call;
}

static bool open_sse(struct client *client, int64_t deadline, struct error *error)
{
    if (!http_listen(client, true, error))
        return false;
    while (!client->sse_endpoint && !client->problem && clock_until(deadline) > 0)
        client_pump(client, 1);
    client->server.transport = "HTTP+SSE";
    return client->sse_endpoint ||
           fail(error, "%s", client->problem ? client->problem : "the stream named no endpoint");
}

static bool open_legacy(struct client *client, int64_t deadline, struct error *error)
{
    const char *asked = client->options.revision ? client->options.revision : MCP_NEWEST_LEGACY;
    bool ok = false;

    client->server.era = ERA_LEGACY;
    client->server.revision = NULL;

    struct call *call = initialize(client, asked, deadline);
    long status = call->http_status;

    if (status == 400 || status == 404 || status == 405) {
        if (!open_sse(client, deadline, error)) {
            error_add_context(error, "initialize failed (%s), and so did HTTP+SSE",
                              call_summary(call));
            goto out;
        }
        call_free(call);
        call = initialize(client, asked, deadline);
    }
    if (call->outcome != CALL_RESULT) {
        refuse(client, call, "initialize", error);
    } else if (!mcp_is_legacy(json_get_text(call->result, "protocolVersion"))) {
        error_set(error, "the target speaks the revision \"%s\", which we do not know",
                  json_get_text_or(call->result, "protocolVersion", ""));
    } else {
        adopt(client, ERA_LEGACY, call->result);
        take_session(client, call);
        ok = true;
    }
out:
    call_free(call);
    return ok;
}

/* The silence counts from when the server reads its input, so a slow start does not decide. */
static void await_probe(struct client *client, const struct call *probe)
{
    int patience = client->options.start_timeout_ms / 3;
    int64_t give_up = INT64_MAX;

    while (probe->outcome == CALL_PENDING && clock_ms() < give_up) {
        client_pump(client, CLIENT_TICK_MS);
        if (give_up == INT64_MAX && client->options.era == ERA_ANY && stdio_input_was_read(client))
            give_up = clock_ms() + (patience < PROBE_SILENCE_MS ? patience : PROBE_SILENCE_MS);
    }
}

static bool speaks_modern(const struct call *probe)
{
    int code = call_error_code(probe);

    /* Only a modern server knows these two errors. */
    return json_array_has_text(json_object_get(probe->result, "supportedVersions"), MCP_MODERN) ||
           code == RPC_HEADER_MISMATCH || code == RPC_MISSING_CAPABILITY;
}

static bool may_fall_back(const struct client *client, const struct call *probe)
{
    long status = probe->http_status;

    return client->options.era == ERA_ANY && probe->outcome != CALL_BROKEN &&
           probe->outcome != CALL_TIMEOUT && status != 401 && status != 429;
}

static bool open_modern_or_legacy(struct client *client, int64_t deadline, struct error *error)
{
    client->server.era = ERA_MODERN;
    client->server.revision = MCP_MODERN;

    struct call *probe = send_opener(client, "server/discover", NULL, deadline);
    bool ok = false;

    await_probe(client, probe);
    if (!speaks_modern(probe)) {
        ok = may_fall_back(client, probe) ? open_legacy(client, deadline, error)
                                          : refuse(client, probe, "server/discover", error);
    }
    /* A modern server's answer may also come after we gave up on it. */
    if (!ok && speaks_modern(probe)) {
        adopt(client, ERA_MODERN, probe->result);
        ok = true;
    }
    call_free(probe);
    return ok;
}

bool client_shake_hands(struct client *client, struct error *error)
{
    int64_t deadline = clock_ms() + client->options.start_timeout_ms;

    client->shaking_hands = true;

    bool ok = client->options.era == ERA_LEGACY ? open_legacy(client, deadline, error)
                                                : open_modern_or_legacy(client, deadline, error);

    client->shaking_hands = false;
    return ok;
}

void client_renew_session(struct client *client)
{
    if (client->shaking_hands)
        return;
    client->shaking_hands = true;

    struct call *call =
        initialize(client, client->server.revision, clock_ms() + client->options.call_timeout_ms);

    if (call->outcome == CALL_RESULT)
        take_session(client, call);
    call_free(call);
    client->session_lost = client->shaking_hands = false;
}
