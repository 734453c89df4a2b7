#include "targets/gateway/mcp/relay.h"

#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/mcp/input.h"
#include "targets/gateway/mcp/listener.h"
#include "targets/gateway/output/scrub.h"

static const char *const log_levels[] = {"debug", "info",     "notice", "warning",
                                         "error", "critical", "alert",  "emergency"};

int log_level_rank(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(log_levels); i++)
        if (text_equal(name, log_levels[i]))
            return (int)i;
    return LOG_LEVEL_NONE;
}

const char *log_level_name(int rank)
{
    return rank >= 0 && (size_t)rank < COUNT_OF(log_levels) ? log_levels[rank] : NULL;
}

json_t *relay_clean_copy(const struct gateway *gateway, const json_t *message, const char *token)
{
    json_t *given = json_object_get(message, "params");
    json_t *cleaned =
        json_is_object(given) ? scrub_output(gateway->redactor, token, given) : json_object();
    json_t *copy = json_pack("{ss sO so}", "jsonrpc", "2.0", "method",
                             json_object_get(message, "method"), "params", json_copy(cleaned));

    json_decref(cleaned);
    return copy;
}

/* A log line or a question on a shared stream names no call. It is given to a client only if the
 * link has never served another user, and all that is in flight is that one client's. */
static struct request *sole_caller(const struct link *link)
{
    struct request *caller = NULL;
    const struct pending *pending;

    if (link->many_users)
        return NULL;
    LIST_FOREACH (pending, &link->pendings, in_link) {
        struct request *request = pending->request;

        if (!request || !request->outlet) /* the gateway's own, or parked */
            continue;
        if (caller && (!caller->session || caller->session != request->session))
            return NULL;
        caller = caller ? caller : request;
    }
    return caller;
}

static void notify(struct request *request, const json_t *message, json_t *progress_token)
{
    json_t *copy = relay_clean_copy(request->gateway, message, request->principal->token);

    if (progress_token)
        json_object_set(json_object_get(copy, "params"), "progressToken", progress_token);
    request_notify(request, copy);
    json_decref(copy);
}

static void relay_progress(struct link *link, const json_t *message)
{
    struct pending *pending = pending_find(link, json_at(message, "/params/progressToken"));

    if (!pending || !pending->request || !pending->request->progress_token)
        return;
    pending_extend(pending);
    notify(pending->request, message, pending->request->progress_token);
}

static void relay_log(struct link *link, const json_t *message, struct request *caller)
{
    int rank = log_level_rank(json_string_value(json_at(message, "/params/level")));

    if (!caller)
        listeners_notify(link, message);
    else if (rank != LOG_LEVEL_NONE && rank >= caller->log_level)
        notify(caller, message, NULL);
}

static void relay_question(struct link *link, const json_t *message, struct request *caller)
{
    json_t *id = json_object_get(message, "id");

    if (text_equal(wire_text(message, "method"), "ping"))
        link_tell(link, json_pack("{ss sO s{}}", "jsonrpc", "2.0", "id", id, "result"));
    else if (!caller || upstream_modern(link->upstream) || !input_ask(caller, message))
        link_tell(link, json_pack("{ss sO s{si ss}}", "jsonrpc", "2.0", "id", id, "error", "code",
                                  RPC_UNKNOWN_METHOD, "message", "no client can answer this"));
}

static struct request *caller_of(const struct link *link, const struct pending *origin)
{
    return origin ? origin->request : sole_caller(link);
}

void relay_message(struct link *link, json_t *message, struct pending *origin)
{
    const char *method = wire_text(message, "method");

    if (json_object_get(message, "id")) {
        relay_question(link, message, caller_of(link, origin));
    } else if (text_equal(method, "notifications/progress")) {
        relay_progress(link, message);
    } else if (text_equal(method, "notifications/message")) {
        relay_log(link, message, caller_of(link, origin));
    } else if (text_equal(method, "notifications/resources/updated")) {
        listeners_notify(link, message);
    }
    for (size_t kind = 0; kind < LIST_KINDS; kind++)
        if (text_equal(method, list_names[kind].changed)) {
            link->catalogs[kind].stale = true;
            listeners_notify(link, message);
        }
}
