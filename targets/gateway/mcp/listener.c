#include "targets/gateway/mcp/listener.h"

#include "common/clock.h"
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/mcp/methods.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/policy/access.h"
#include "targets/gateway/policy/route.h"

enum {
    HEARTBEAT_MS = 15000,
    MAX_SUBSCRIPTIONS = 256,
    MAX_URI = 2048
};

struct listener {
    LIST_ENTRY(listener) in_gateway;
    struct connection *connection;
    struct principal *principal;
    struct session *session; /* NULL for subscriptions/listen, which has the rest */
    json_t *id, *filter;
    struct link **links; /* kept alive for its subscriptions */
    size_t link_count;
    int64_t last_sent;
};

static void listener_free(void *context)
{
    struct listener *listener = context;

    LIST_REMOVE(listener, in_gateway);
    for (size_t i = 0; i < listener->link_count; i++)
        link_release(listener->links[i]);
    free(listener->links);
    listener->principal->account->requests--;
    principal_release(listener->principal);
    session_release(listener->session);
    json_decref(listener->id);
    json_decref(listener->filter);
    free(listener);
}

static struct listener *listener_new(struct gateway *gateway, struct connection *connection,
                                     struct principal *principal)
{
    struct listener *listener = xmalloc(sizeof(*listener));

    *listener = (struct listener){
        .connection = connection, .principal = principal_hold(principal), .last_sent = clock_ms()};
    principal->account->requests++;
    LIST_INSERT_HEAD(&gateway->listeners, listener, in_gateway);
    connection_watch(connection, listener_free, listener);
    return listener;
}

/* Takes over the message, and tags its `part` with the subscription. */
static void send_tagged(struct listener *listener, json_t *message, const char *part)
{
    json_t *body = json_object_get(message, part);
    struct buf text = BUF_UNBOUNDED;

    json_object_del(body, "_meta");
    if (listener->id)
        json_object_set(json_ensure_object(body, "_meta"), MCP_META_SUBSCRIPTION, listener->id);
    wire_write(&text, message, WIRE_UTF8);
    connection_send_event(listener->connection, text.data, text.length);
    buf_free(&text);
    json_decref(message);
}

static void listener_close(struct listener *listener)
{
    if (listener->id)
        send_tagged(listener,
                    json_pack("{ss sO s{ss}}", "jsonrpc", "2.0", "id", listener->id, "result",
                              "resultType", "complete"),
                    "result");
    connection_end_stream(listener->connection);
    listener_free(listener);
}

void listeners_close(struct gateway *gateway, const struct session *session)
{
    for (struct listener *at = LIST_FIRST(&gateway->listeners), *next; at; at = next) {
        next = LIST_NEXT(at, in_gateway);
        if (!session || at->session == session)
            listener_close(at);
    }
}

void listener_open(struct connection *connection, struct principal *principal,
                   struct session *session)
{
    listeners_close(session->gateway, session);
    listener_new(session->gateway, connection, principal)->session = session_hold(session);
    connection_send_event(connection, NULL, 0);
}

/* A stream must not outlive its token. While it is open, its session is in use. */
void listeners_tick(struct gateway *gateway, int64_t now)
{
    for (struct listener *at = LIST_FIRST(&gateway->listeners), *next; at; at = next) {
        next = LIST_NEXT(at, in_gateway);
        if (at->session)
            at->session->last_used = now;
        if (!principal_current(gateway, at->principal)) {
            listener_close(at);
        } else if (now - at->last_sent >= HEARTBEAT_MS) {
            connection_send_event(at->connection, NULL, 0);
            at->last_sent = now;
        }
    }
}

static bool wants(const struct listener *listener, const struct link *link, const json_t *message)
{
    const char *method = json_get_text(message, "method");
    const json_t *params = json_object_get(message, "params");
    const char *uri = wire_text(params, "uri");
    const struct session *session = listener->session;

    if (text_equal(method, "notifications/message"))
        return session && !link->many_users && link->first_user == session->account &&
               log_level_rank(json_get_text(params, "level")) >= session->log_level;
    for (size_t kind = 0; kind < LIST_KINDS; kind++)
        if (text_equal(method, list_names[kind].changed))
            return session || json_object_get(listener->filter, list_names[kind].filter);
    if (!uri || !route_owns(link->gateway->config, link->upstream->config, LIST_RESOURCES, uri))
        return false;
    return session ? json_object_get(session->subscriptions, uri) != NULL
                   : json_array_has_text(json_object_get(listener->filter, "resourceSubscriptions"),
                                         uri);
}

void listeners_notify(struct link *link, const json_t *notification)
{
    struct listener *listener;

    LIST_FOREACH (listener, &link->gateway->listeners, in_gateway)
        if ((!link->owner || link->owner == listener->principal->account) &&
            (!link->session || link->session == listener->session) &&
            wants(listener, link, notification))
            send_tagged(listener,
                        relay_clean_copy(link->gateway, notification, listener->principal->token),
                        "params");
}

static bool can_subscribe(const struct upstream *upstream, const json_t *uri)
{
    return json_is_true(json_object_get(upstream_capability(upstream, "resources"), "subscribe")) &&
           json_string_length(uri) <= MAX_URI;
}

static void add_subscription(struct listener *listener, struct gateway *gateway, json_t *uri,
                             json_t *granted)
{
    const char *text = json_string_value(uri);
    const struct upstream_config *owner =
        text ? route_find(gateway->config, LIST_RESOURCES, text) : NULL;
    struct upstream *upstream =
        owner ? &gateway->upstreams[owner - gateway->config->upstreams] : NULL;

    if (!upstream || !can_subscribe(upstream, uri) ||
        !access_scope_grants(listener->principal, LIST_RESOURCES, text))
        return;

    struct link *link = link_acquire(upstream, listener->principal->account, NULL);

    *ARRAY_PUSH(listener->links, listener->link_count) = link;
    if (link && watch_resource(link, text))
        json_array_append(granted, uri);
}

void method_listen(struct request *request)
{
    const json_t *wanted = json_object_get(request->params, "notifications");
    const json_t *uris = json_object_get(wanted, "resourceSubscriptions");

    if (!json_is_object(wanted) || json_array_size(uris) > MAX_SUBSCRIPTIONS) {
        request_fail(request, 200, RPC_INVALID_PARAMS,
                     "notifications must be an object, with at most %d resources",
                     MAX_SUBSCRIPTIONS);
        return;
    }

    struct listener *listener =
        listener_new(request->gateway, request->outlet->connection, request->principal);

    listener->id = json_incref(request->id);
    listener->filter = json_object();
    for (size_t kind = 0; kind < LIST_TEMPLATES; kind++)
        if (json_is_true(json_object_get(wanted, list_names[kind].filter)))
            json_object_set_new(listener->filter, list_names[kind].filter, json_true());
    if (json_array_size(uris) > 0)
        json_object_set_new(listener->filter, "resourceSubscriptions", json_array());
    for (size_t i = 0; i < json_array_size(uris); i++)
        add_subscription(listener, request->gateway, json_array_get(uris, i),
                         json_object_get(listener->filter, "resourceSubscriptions"));
    send_tagged(listener,
                json_pack("{ss ss s{sO}}", "jsonrpc", "2.0", "method",
                          "notifications/subscriptions/acknowledged", "params", "notifications",
                          listener->filter),
                "params");
    request->outlet->connection = NULL;
    request_free(request);
}

static void subscribe(void *context, const char *failure)
{
    struct request *request = context;
    struct session *session = request->session;

    if (failure) {
        request_fail_upstream(request, failure);
    } else if (json_object_size(session->subscriptions) >= MAX_SUBSCRIPTIONS ||
               !watch_resource(request->link, request->name)) {
        request_fail(request, 200, GATEWAY_RATE_LIMITED, "there are too many subscriptions");
    } else {
        if (!session->subscriptions)
            session->subscriptions = json_object();
        json_object_set_new(session->subscriptions, request->name, json_true());
        request_succeed(request, json_object());
    }
}

void method_subscribe(struct request *request)
{
    if (!call_admit(request, json_object_get(request->params, "uri")))
        return;
    if (request->session && can_subscribe(request->upstream, request->public_name))
        link_await(request->link, request_waiter(request, subscribe));
    else
        request_fail(request, 200, RPC_INVALID_PARAMS, "this resource cannot be subscribed to");
}

void method_unsubscribe(struct request *request)
{
    if (request->session)
        json_object_del(request->session->subscriptions, wire_text(request->params, "uri"));
    request_succeed(request, json_object());
}
