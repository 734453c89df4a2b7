#include "targets/gateway/routes.h"

#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/audit/audit.h"
#include "targets/gateway/mcp/endpoint.h"
#include "targets/gateway/mcp/envelope.h"
#include "targets/gateway/policy/guard.h"

#include <string.h>

#define METADATA_PATH "/.well-known/oauth-protected-resource"

static bool is_path(const struct incoming *http, const char *path)
{
    const char *target = incoming_target(http);
    size_t length = strlen(path);

    return strncmp(target, path, length) == 0 && (!target[length] || target[length] == '?');
}

/* Takes over the value. */
static void respond_json(struct connection *connection, int status, json_t *value)
{
    struct buf text = BUF_UNBOUNDED;

    wire_write(&text, value, WIRE_UTF8);
    connection_respond(connection, status, "application/json", text.data, text.length);
    buf_free(&text);
    json_decref(value);
}

static json_t *error_response(json_t *id, int code, const char *cause)
{
    return json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", id, "error", "code", code,
                     "message", json_text(cause));
}

void routes_refuse(struct gateway *gateway, struct connection *connection, const char *user,
                   int status, int code, const char *cause)
{
    audit_refusal(gateway->audit, user, status, cause);
    respond_json(connection, status, error_response(NULL, code, cause));
}

void routes_refuse_message(struct gateway *gateway, struct connection *connection, const char *user,
                           json_t *id, const char *cause)
{
    audit_refusal(gateway->audit, user, 400, cause);
    respond_json(connection, 400,
                 error_response(envelope_id_valid(id) ? id : NULL, RPC_INVALID_REQUEST, cause));
}

void routes_on_malformed(void *context, struct connection *connection, int status,
                         const char *cause)
{
    routes_refuse(context, connection, NULL, status, RPC_INVALID_REQUEST, cause);
}

/* A tool's name is the client's text, so only one that RFC 6750 allows in a scope is quoted. */
static bool is_quotable(const char *scope)
{
    for (; *scope; scope++)
        if (*scope < ' ' || *scope > '~' || *scope == '"' || *scope == '\\')
            return false;
    return true;
}

char *routes_challenge(const struct gateway *gateway, const char *error, const char *scope)
{
    struct buf text = BUF_UNBOUNDED;

    buf_printf(&text, "Bearer resource_metadata=\"%s" METADATA_PATH "/mcp\"", gateway->origin);
    if (error)
        buf_printf(&text, ", error=\"%s\"", error);
    if (scope && is_quotable(scope))
        buf_printf(&text, ", scope=\"%s\"", scope);
    return buf_take(&text);
}

static struct strlist supported_scopes(const struct config *config)
{
    struct strlist scopes = {0};
    const char *name;
    json_t *meaning;

    json_object_foreach ((json_t *)config->scope_names, name, meaning)
        strlist_add(&scopes, name);
    if (scopes.count == 0)
        strlist_add_all(&scopes, "tools:*", "resources", "prompts", NULL);
    return scopes;
}

/* If it returns NULL it has responded. */
static struct principal *authenticate(struct gateway *gateway, struct connection *connection,
                                      const struct incoming *http)
{
    const char *authorization = incoming_header(http, "authorization");
    struct error error;
    struct principal *principal = auth_identify(gateway->auth, authorization, &error);

    if (principal)
        return principal;

    struct strlist scopes = supported_scopes(gateway->config);
    char *scope = strlist_join(&scopes, " ");
    char *challenge = routes_challenge(gateway, authorization ? "invalid_token" : NULL, scope);

    connection_header(connection, "WWW-Authenticate", challenge);
    routes_refuse(gateway, connection, NULL, 401, GATEWAY_UNAUTHORIZED, error.text);
    free(challenge);
    free(scope);
    strlist_free(&scopes);
    return NULL;
}

/* It is open to all, so it names nothing. */
static void serve_health(const struct gateway *gateway, struct connection *connection)
{
    size_t ready = 0;

    for (size_t i = 0; i < gateway->config->upstream_count; i++)
        ready += gateway->upstreams[i].shared->state == LINK_READY;

    bool serving = gateway->phase == PHASE_SERVING && ready > 0 && audit_healthy(gateway->audit);
    const char *status = ready == gateway->config->upstream_count ? "ok" : "degraded";

    respond_json(connection, serving ? 200 : 503,
                 json_pack("{ss}", "status", serving ? status : "unavailable"));
}

static void serve_metadata(const struct gateway *gateway, struct connection *connection)
{
    const struct config *config = gateway->config;
    json_t *metadata = json_pack("{ss s[s] s[]}", "resource", gateway->url,
                                 "bearer_methods_supported", "header", "scopes_supported");
    struct strlist scopes = supported_scopes(config);

    for (size_t i = 0; i < scopes.count; i++)
        json_array_append_new(json_object_get(metadata, "scopes_supported"),
                              json_string(scopes.items[i]));
    strlist_free(&scopes);
    if (config->jwt.issuer)
        json_object_set_new(metadata, "authorization_servers",
                            json_pack("[s]", config->jwt.issuer));
    respond_json(connection, 200, metadata);
}

/* A browser's preflight carries no credentials, and its answer holds nothing. */
static void serve_preflight(struct connection *connection, const struct incoming *http)
{
    const char *headers = incoming_header(http, "access-control-request-headers");

    connection_header(connection, "Access-Control-Allow-Methods", "GET, POST, DELETE");
    if (headers)
        connection_header(connection, "Access-Control-Allow-Headers", headers);
    connection_respond(connection, 204, NULL, NULL, 0);
}

/* False if the route is not one of those that need no token. */
static bool serve_open_route(const struct gateway *gateway, struct connection *connection,
                             const struct incoming *http, const char *origin)
{
    bool reading = http->parser.method == HTTP_GET || http->parser.method == HTTP_HEAD;

    if (reading && (is_path(http, "/health") || is_path(http, "/healthz")))
        serve_health(gateway, connection);
    else if (reading && (is_path(http, METADATA_PATH) || is_path(http, METADATA_PATH "/mcp")))
        serve_metadata(gateway, connection);
    else if (http->parser.method == HTTP_OPTIONS && origin &&
             incoming_header(http, "access-control-request-method"))
        serve_preflight(connection, http);
    else
        return false;
    return true;
}

static void serve_metrics(const struct gateway *gateway, struct connection *connection)
{
    struct buf text = BUF_UNBOUNDED;

    metrics_write(gateway, &text);
    connection_respond(connection, 200, "text/plain; version=0.0.4", text.data, text.length);
    buf_free(&text);
}

static void route_authenticated(struct gateway *gateway, struct connection *connection,
                                const struct incoming *http, const char *user)
{
    unsigned method = http->parser.method;

    if (method == HTTP_GET && is_path(http, "/metrics")) {
        serve_metrics(gateway, connection);
    } else if (!is_path(http, "/mcp")) {
        routes_refuse(gateway, connection, user, 404, RPC_INVALID_REQUEST, "the endpoint is /mcp");
    } else if (method != HTTP_POST && method != HTTP_GET && method != HTTP_DELETE) {
        connection_header(connection, "Allow", "GET, POST, DELETE");
        routes_refuse(gateway, connection, user, 405, RPC_INVALID_REQUEST,
                      "this method is not served");
    } else if (method == HTTP_POST &&
               (incoming_header(http, "content-encoding") ||
                !guard_content_type(incoming_header(http, "content-type")))) {
        routes_refuse(gateway, connection, user, 415, RPC_INVALID_REQUEST,
                      "the body must be application/json, with no content encoding");
    }
}

/* All that can be refused is refused here, before a body is stored. */
void routes_on_head(void *context, struct connection *connection, const struct incoming *http)
{
    struct gateway *gateway = context;
    const char *origin = incoming_header(http, "origin");

    if (!guard_host(gateway, incoming_header(http, "host"))) {
        routes_refuse(gateway, connection, NULL, 403, GATEWAY_FORBIDDEN, "this Host is not served");
        return;
    }
    if (!guard_origin(gateway, origin)) {
        routes_refuse(gateway, connection, NULL, 403, GATEWAY_FORBIDDEN,
                      "this Origin is not allowed");
        return;
    }
    if (origin) {
        connection_header(connection, "Access-Control-Allow-Origin", origin);
        connection_header(connection, "Access-Control-Expose-Headers",
                          "Mcp-Session-Id, WWW-Authenticate");
    }
    if (serve_open_route(gateway, connection, http, origin))
        return;

    const struct principal *principal = authenticate(gateway, connection, http);

    if (principal)
        route_authenticated(gateway, connection, http, principal->account->user);
}

/* The token is looked up again: it may have expired while the body came. */
void routes_on_body(void *context, struct connection *connection, const struct incoming *http)
{
    struct principal *principal = authenticate(context, connection, http);

    if (principal)
        endpoint_serve(context, connection, http, principal);
}
