#include "targets/gateway/upstream/pending.h"

#include "common/clock.h"
#include "common/mcp/protocol.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/mcp/translate.h"

enum {
    OWN_REQUEST_MS = 60000
};

void pending_forget(struct pending *pending)
{
    struct link *link = pending->link;

    if (!link)
        return;
    table_remove(&link->pending_by_id, &pending->entry);
    LIST_REMOVE(pending, in_link);
    if (pending->exchange)
        link->transport->forget(pending);
    pending->link = NULL;
}

void link_tell(struct link *link, json_t *message)
{
    if (link->channel)
        link->transport->send(link, message, NULL);
    json_decref(message);
}

/* Over modern HTTP, closing the response's stream is the cancellation. */
void pending_withdraw(struct pending *pending)
{
    struct link *link = pending->link;

    pending_forget(pending);
    if (link && link->state == LINK_READY &&
        (link->transport->ordered || !upstream_modern(link->upstream)))
        link_tell(link,
                  json_pack("{ss ss s{sI}}", "jsonrpc", "2.0", "method", "notifications/cancelled",
                            "params", "requestId", (json_int_t)pending->id));
}

void pending_fail(struct pending *pending, const char *failure)
{
    if (!pending->link)
        return;
    pending_withdraw(pending);
    pending->done(pending->context, NULL, failure);
}

void pending_extend(struct pending *pending)
{
    int64_t later = clock_ms() + pending->link->gateway->config->limits.call_ms;

    if (later > pending->deadline)
        pending->deadline = later < pending->final_deadline ? later : pending->final_deadline;
}

static json_t *new_request(int64_t id, const char *method, json_t *params)
{
    json_t *message = json_object();

    json_object_set_new_nocheck(message, "jsonrpc", json_string_nocheck("2.0"));
    json_object_set_new_nocheck(message, "id", json_integer(id));
    json_object_set_new_nocheck(message, "method", json_string_nocheck(method));
    json_object_set_nocheck(message, "params", params);
    return message;
}

void pending_send(struct pending *pending, struct link *link, const char *method, json_t *params)
{
    const struct request *request = pending->request;

    if (!link->channel || (request && link->state != LINK_READY)) {
        pending->done(pending->context, NULL, "it is not connected");
        return;
    }
    pending->link = link;
    pending->id = tenant_upstream_id(link, request ? request->id : NULL);
    pending->deadline = 0;
    pending->final_deadline = clock_ms() + link->gateway->config->limits.call_max_ms;
    if (!request) /* a short limit for calls must not keep a slow starter from starting */
        pending->deadline = pending->final_deadline = clock_ms() + OWN_REQUEST_MS;
    pending_extend(pending);
    table_add(&link->pending_by_id, &pending->entry, &pending->id, sizeof(pending->id));
    LIST_INSERT_HEAD(&link->pendings, pending, in_link);
    if (request && request->progress_token)
        json_object_set_new(json_object_get(params, "_meta"), "progressToken",
                            json_integer(pending->id));

    json_t *message = new_request(pending->id, method, params);
    bool sent = link->transport->send(link, message, pending);

    json_decref(message);
    if (!sent) {
        pending_forget(pending);
        pending->done(pending->context, NULL, "it is not reading its requests");
    }
}

void pending_ask(struct pending *pending, struct link *link, const char *method, json_t *params)
{
    if (!params)
        params = json_object();
    if (upstream_modern(link->upstream))
        translate_stamp(params, NULL);
    pending_send(pending, link, method, params);
    json_decref(params);
}

static void discard(void *pending, json_t *reply, const char *failure)
{
    (void)reply, (void)failure;
    free(pending);
}

void link_ask_and_forget(struct link *link, const char *method, json_t *params)
{
    struct pending *pending = xmalloc(sizeof(*pending));

    *pending = (struct pending){.context = pending, .done = discard};
    pending_ask(pending, link, method, params);
}

/* They are set apart first, because ending one may add or end others. */
void pendings_expire(struct link *link, int64_t now, const char *failure)
{
    struct pending_list expired = LIST_HEAD_INITIALIZER(expired);

    for (struct pending *pending = LIST_FIRST(&link->pendings), *next; pending; pending = next) {
        next = LIST_NEXT(pending, in_link);
        if (now >= pending->deadline) {
            LIST_REMOVE(pending, in_link);
            LIST_INSERT_HEAD(&expired, pending, in_link);
        }
    }
    while (!LIST_EMPTY(&expired))
        pending_fail(LIST_FIRST(&expired), failure);
}

struct pending *pending_find(const struct link *link, const json_t *id)
{
    int64_t number = json_integer_value(id);

    return json_is_integer(id) ? table_find(&link->pending_by_id, &number, sizeof(number)) : NULL;
}

static const char *reply_fault(const struct link *link, const json_t *reply, size_t size)
{
    const json_t *error = json_object_get(reply, "error");

    if (size > link->gateway->config->limits.result_bytes)
        return "its reply is larger than the limit";
    if (error && !json_is_null(error))
        return json_is_integer(json_object_get(error, "code")) ? NULL : "its error is malformed";
    return json_is_object(json_object_get(reply, "result")) ? NULL : "its reply has no result";
}

void link_receive(struct link *link, json_t *message, size_t size, struct pending *origin)
{
    if (json_object_get(message, "method")) {
        if (size <= link->gateway->config->limits.result_bytes)
            relay_message(link, message, origin);
        return;
    }

    /* Over HTTP the exchange says whose reply it is, and an error need not have an id. */
    struct pending *pending = pending_find(link, json_object_get(message, "id"));
    const char *fault = reply_fault(link, message, size);

    if (origin && pending != origin)
        pending = json_is_object(json_object_get(message, "error")) ? origin : NULL;
    if (!pending)
        return;
    pending_forget(pending);
    pending->reply_size = size;
    pending->done(pending->context, fault ? NULL : message, fault);
}

json_t *reply_result(const json_t *reply)
{
    return json_is_object(json_object_get(reply, "error")) ? NULL
                                                           : json_object_get(reply, "result");
}
