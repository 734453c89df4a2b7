#include "targets/gateway/mcp/endpoint.h"

#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/audit/audit.h"
#include "targets/gateway/mcp/envelope.h"
#include "targets/gateway/mcp/input.h"
#include "targets/gateway/mcp/listener.h"
#include "targets/gateway/mcp/methods.h"
#include "targets/gateway/policy/access.h"
#include "targets/gateway/policy/mirror.h"
#include "targets/gateway/routes.h"

#include <string.h>

#define BATCH_REVISION "2025-03-26"

enum {
    MAX_BATCH = 64
};

enum era {
    LEGACY = 1,
    MODERN = 2,
    BOTH = LEGACY | MODERN
};

/* A method that is not here is not forwarded: the gateway could not judge it. */
static const struct method {
    const char *name;
    enum era eras;
    void (*handle)(struct request *request);
    enum list_kind kind;
} methods[] = {
    {"tools/call", BOTH, method_call, LIST_TOOLS},
    {"prompts/get", BOTH, method_call, LIST_PROMPTS},
    {"resources/read", BOTH, method_call, LIST_RESOURCES},
    {"tools/list", BOTH, method_list, LIST_TOOLS},
    {"prompts/list", BOTH, method_list, LIST_PROMPTS},
    {"resources/list", BOTH, method_list, LIST_RESOURCES},
    {"resources/templates/list", BOTH, method_list, LIST_TEMPLATES},
    {"completion/complete", BOTH, method_complete},
    {"server/discover", MODERN, method_discover},
    {"subscriptions/listen", MODERN, method_listen},
    {"initialize", LEGACY, method_initialize},
    {"ping", LEGACY, method_ping},
    {"logging/setLevel", LEGACY, method_set_level},
    {"resources/subscribe", LEGACY, method_subscribe, LIST_RESOURCES},
    {"resources/unsubscribe", LEGACY, method_unsubscribe},
    {"tasks/get", BOTH, method_task},
    {"tasks/cancel", BOTH, method_task},
    {"tasks/result", LEGACY, method_task},
    {"tasks/update", MODERN, method_task},
};

/* One HTTP request to the endpoint. */
struct visit {
    struct gateway *gateway;
    struct connection *connection;
    const struct incoming *http;
    struct principal *principal;
    struct session *session;
    const char *version;
};

static void refuse(const struct visit *visit, int status, int code, const char *cause)
{
    routes_refuse(visit->gateway, visit->connection, visit->principal->account->user, status, code,
                  cause);
}

static void refuse_request(struct request *request, int status, int code, const char *cause)
{
    audit_refusal(request->gateway->audit, request->principal->account->user, status, cause);
    if (status == 429 || status == 503)
        request_header(request, "Retry-After", "1");
    request_fail(request, status, code, "%s", cause);
}

static void refuse_version(struct request *request, const char *version)
{
    request_relay_error(request, 400,
                        json_pack("{si ss s{s[s] so}}", "code", RPC_UNSUPPORTED_VERSION, "message",
                                  "Unsupported protocol version", "data", "supported", MCP_MODERN,
                                  "requested", json_text(version)));
}

/* If it returns false it has finished the request. */
static bool check_protocol(const struct visit *visit, struct request *request)
{
    const char *stated = wire_text(json_object_get(request->params, "_meta"), MCP_META_VERSION);
    const char *version = request->modern ? stated : visit->version;
    bool legacy = !request->modern &&
                  (!version || mcp_is_legacy(version) || text_equal(request->method, "initialize"));
    bool complete = request->modern ? stated && json_is_object(request->capabilities)
                                    : legacy || !text_equal(version, MCP_MODERN);
    struct error error;

    if (!complete)
        refuse_request(request, 400, RPC_INVALID_PARAMS,
                       "_meta needs " MCP_META_VERSION " and " MCP_META_CAPABILITIES);
    else if (!mirror_check_message(request, visit->http, &error))
        refuse_request(request, 400, RPC_HEADER_MISMATCH, error.text);
    else if (!legacy && !text_equal(version, MCP_MODERN))
        refuse_version(request, version);
    else
        return true;
    return false;
}

static const struct method *find_method(const struct request *request)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(methods[i].name, request->method) == 0)
            return methods[i].eras & (request->modern ? MODERN : LEGACY) ? &methods[i] : NULL;
    return NULL;
}

static void dispatch(const struct visit *visit, struct request *request)
{
    struct gateway *gateway = visit->gateway;
    const struct method *method = find_method(request);

    if (!check_protocol(visit, request))
        return;
    if (!method) {
        request_fail(request, request->modern ? 404 : 200, RPC_UNKNOWN_METHOD, "Method not found");
    } else if (gateway->phase != PHASE_SERVING) {
        refuse_request(request, 503, GATEWAY_UNAVAILABLE, "the gateway is shutting down");
    } else if (visit->principal->account->requests > gateway->config->limits.calls_per_user) {
        refuse_request(request, 429, GATEWAY_RATE_LIMITED, "too many requests are in flight");
    } else if (!access_within_rate(request, method->handle == method_call)) {
        gateway->metrics.rate_limited++;
        refuse_request(request, 429, GATEWAY_RATE_LIMITED, "the rate limit is exceeded");
    } else {
        request->kind = method->kind;
        request->parameter_headers = mirror_collect_parameters(visit->http);
        method->handle(request);
    }
}

/* Other notifications concern a conversation that the client has with the gateway alone. */
static void take_notification(const struct visit *visit, const json_t *message)
{
    const json_t *id = json_at(message, "/params/requestId");
    struct request *request;

    if (!visit->session || !text_equal(json_get_text(message, "method"), "notifications/cancelled"))
        return;
    LIST_FOREACH (request, &visit->session->requests, in_session)
        if (json_equal(request->id, id)) {
            request_cancel(request);
            return;
        }
}

static void take_message(const struct visit *visit, struct outlet *outlet, json_t *message,
                         enum envelope kind)
{
    if (kind == ENVELOPE_REQUEST)
        dispatch(visit,
                 request_new(visit->gateway, outlet, visit->principal, visit->session, message));
    else if (kind == ENVELOPE_RESPONSE)
        input_answer(visit->gateway, visit->principal, visit->session, message);
    else
        take_notification(visit, message);
}

/* If it returns false it has responded. */
static bool find_session(struct visit *visit, bool required)
{
    const char *id = incoming_header(visit->http, "mcp-session-id");

    if (id)
        visit->session = session_find(visit->gateway, id, visit->principal->account);
    if (id && !visit->session) {
        refuse(visit, 404, GATEWAY_NO_SESSION, "Session not found");
    } else if (!id && required) {
        connection_header(visit->connection, "Allow", "POST");
        refuse(visit, 405, RPC_INVALID_REQUEST, "without a session, only POST is served");
    } else {
        return true;
    }
    return false;
}

static bool needs_no_session(const json_t *message)
{
    const json_t *meta = json_object_get(json_object_get(message, "params"), "_meta");

    return json_object_get(meta, MCP_META_VERSION) ||
           text_equal(json_get_text(message, "method"), "initialize");
}

static bool check_batch(const struct visit *visit, const json_t *batch, enum envelope *kinds,
                        struct error *error)
{
    if (!visit->session || !text_equal(visit->session->revision, BATCH_REVISION))
        return fail(error, "only a session of revision " BATCH_REVISION " takes batches");
    if (json_array_size(batch) == 0 || json_array_size(batch) > MAX_BATCH)
        return fail(error, "a batch has 1 to %d messages", MAX_BATCH);
    for (size_t i = 0; i < json_array_size(batch); i++)
        if ((kinds[i] = envelope_check(json_array_get(batch, i), error)) == ENVELOPE_INVALID)
            return false;
    return true;
}

static void take_body(struct visit *visit, json_t *body)
{
    const char *accepted = incoming_header(visit->http, "accept");
    bool batch = json_is_array(body);
    enum envelope kinds[MAX_BATCH];
    struct error error;

    if (!needs_no_session(body) && !find_session(visit, false))
        return;
    if (batch ? !check_batch(visit, body, kinds, &error)
              : (kinds[0] = envelope_check(body, &error)) == ENVELOPE_INVALID) {
        routes_refuse_message(visit->gateway, visit->connection, visit->principal->account->user,
                              json_object_get(body, "id"), error.text);
        return;
    }

    struct outlet *outlet =
        outlet_new(visit->connection, accepted && strstr(accepted, "text/event-stream"));

    outlet->batch = batch;
    for (size_t i = 0; i < (batch ? json_array_size(body) : 1); i++)
        take_message(visit, outlet, batch ? json_array_get(body, i) : body, kinds[i]);
    outlet_release(outlet);
}

static void post(struct visit *visit)
{
    const struct buf *text = &visit->http->body;
    struct error error;
    json_t *body = wire_parse(buf_text(text), text->length, WIRE_STRICT, &error);

    if (body) {
        take_body(visit, body);
    } else {
        error_add_context(&error, "Parse error");
        refuse(visit, 400, RPC_PARSE_ERROR, error.text);
    }
    json_decref(body);
}

void endpoint_serve(struct gateway *gateway, struct connection *connection,
                    const struct incoming *http, struct principal *principal)
{
    struct visit visit = {gateway, connection, http, principal,
                          .version = incoming_header(http, "mcp-protocol-version")};

    if (http->parser.method == HTTP_POST) {
        post(&visit);
    } else if (!find_session(&visit, true)) {
        return;
    } else if (http->parser.method == HTTP_DELETE) {
        session_end(visit.session);
        connection_respond(connection, 200, NULL, NULL, 0);
    } else if (gateway->phase != PHASE_SERVING) {
        refuse(&visit, 503, GATEWAY_UNAVAILABLE, "the gateway is shutting down");
    } else {
        listener_open(connection, principal, visit.session);
    }
}
