#include "targets/gateway/mcp/request.h"

#include "common/clock.h"
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "targets/gateway/audit/record.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/mcp/translate.h"
#include "targets/gateway/output/scrub.h"
#include "targets/gateway/tenant/handle.h"

static void on_client_gone(void *context)
{
    struct outlet *outlet = context;

    outlet->connection = NULL;
    if (outlet->cancel_on_close)
        request_cancel(outlet->cancel_on_close);
}

struct outlet *outlet_new(struct connection *connection, bool may_stream)
{
    struct outlet *outlet = xmalloc(sizeof(*outlet));

    *outlet = (struct outlet){.connection = connection, .references = 1, .may_stream = may_stream};
    connection_watch(connection, on_client_gone, outlet);
    return outlet;
}

void outlet_release(struct outlet *outlet)
{
    if (--outlet->references > 0)
        return;
    if (outlet->connection && outlet->streaming)
        connection_end_stream(outlet->connection);
    else if (outlet->connection)
        connection_respond(outlet->connection, 202, NULL, NULL, 0);
    free(outlet);
}

/* With a status, the text is the whole response if it can be. */
static void outlet_send(struct outlet *outlet, const struct buf *text, int status)
{
    if (status != 0 && !outlet->streaming && !outlet->batch) {
        connection_respond(outlet->connection, status, "application/json", text->data,
                           text->length);
        outlet->connection = NULL;
    } else {
        outlet->streaming = true;
        connection_send_event(outlet->connection, text->data, text->length);
    }
}

struct request *request_new(struct gateway *gateway, struct outlet *outlet,
                            struct principal *principal, struct session *session, json_t *message)
{
    struct request *request = xmalloc(sizeof(*request));
    json_t *params = json_ensure_object(message, "params");
    const json_t *meta = json_object_get(params, "_meta");
    bool modern = !session && json_object_get(meta, MCP_META_VERSION);

    *request = (struct request){
        .gateway = gateway,
        .outlet = outlet,
        .principal = principal_hold(principal),
        .session = session_hold(session),
        .started = clock_ms(),
        .modern = modern,
        .message = json_incref(message),
        .id = json_incref(json_object_get(message, "id")),
        .params = params,
        .method = json_get_text(message, "method"),
        .capabilities = json_incref(session ? session->capabilities
                                            : json_object_get(meta, MCP_META_CAPABILITIES)),
        .progress_token = json_incref(json_object_get(meta, "progressToken")),
        .log_level =
            session ? session->log_level : log_level_rank(json_get_text(meta, MCP_META_LOG_LEVEL)),
    };
    outlet->references++;
    if (session)
        LIST_INSERT_HEAD(&session->requests, request, in_session);
    else
        outlet->cancel_on_close = request;
    principal->account->requests++;
    gateway->requests++;
    return request;
}

static void drop_outlet(struct request *request)
{
    if (!request->outlet)
        return;
    request->outlet->cancel_on_close = NULL;
    outlet_release(request->outlet);
    request->outlet = NULL;
}

static void drop_handles(struct request *request)
{
    while (!LIST_EMPTY(&request->handles))
        handle_free(LIST_FIRST(&request->handles));
}

void request_free(struct request *request)
{
    json_t *const values[] = {
        request->message,         request->id,          request->capabilities,
        request->progress_token,  request->public_name, request->parameter_headers,
        request->pending.headers, request->execution,   request->anomalies,
        request->reply,           request->task};

    for (size_t i = 0; i < COUNT_OF(values); i++)
        json_decref(values[i]);
    for (size_t i = 0; request->listed_links && i < request->gateway->config->upstream_count; i++)
        link_release(request->listed_links[i]);
    free(request->listed_links);
    drop_outlet(request);
    link_release(request->link);
    definition_release(request->definition);
    if (request->session)
        LIST_REMOVE(request, in_session);
    session_release(request->session);
    request->principal->account->requests--;
    request->gateway->requests--;
    principal_release(request->principal);
    free(request);
}

struct waiter *request_waiter(struct request *request, void (*wake)(void *, const char *))
{
    request->waiter = (struct waiter){.wake = wake, .context = request};
    return &request->waiter;
}

const char *request_binding(struct request *request)
{
    if (!request->binding[0]) {
        json_t *arguments = json_object_get(request->params, "arguments");
        json_t *call = json_pack("[s O O?]", request->method, request->public_name, arguments);

        wire_digest(call, request->binding);
        json_decref(call);
    }
    return request->binding;
}

void request_flag(struct request *request, const char *anomaly)
{
    if (!request->anomalies)
        request->anomalies = json_array();
    json_array_append_new(request->anomalies, json_string(anomaly));
}

void request_header(const struct request *request, const char *name, const char *value)
{
    const struct outlet *outlet = request->outlet;

    if (outlet && outlet->connection && !outlet->streaming && !outlet->batch)
        connection_header(outlet->connection, name, value);
}

bool request_notify(struct request *request, const json_t *message)
{
    struct outlet *outlet = request->outlet;
    struct buf text = BUF_UNBOUNDED;

    if (!outlet || !outlet->connection || !outlet->may_stream)
        return false;
    wire_write(&text, message, WIRE_UTF8);
    outlet_send(outlet, &text, 0);
    buf_free(&text);
    return true;
}

static void answer(struct request *request, const json_t *payload, bool is_error, int status)
{
    struct buf text = BUF_UNBOUNDED;

    if (request->outlet && request->outlet->connection) {
        buf_append_text(&text, "{\"jsonrpc\":\"2.0\",\"id\":");
        wire_write(&text, request->id, WIRE_UTF8);
        buf_append_text(&text, is_error ? ",\"error\":" : ",\"result\":");
        wire_write(&text, payload, WIRE_UTF8);
        buf_append_char(&text, '}');
        outlet_send(request->outlet, &text, status);
    }
    buf_free(&text);
    drop_outlet(request);
}

/* Everything that a client gets as a reply passes here. Takes over the payload. */
static json_t *clean(struct request *request, json_t *payload)
{
    json_t *cleaned = scrub_output(request->gateway->redactor, request->principal->token, payload);

    if (cleaned != payload)
        request_flag(request, "output-cleaned");
    json_decref(payload);
    return cleaned;
}

void request_park(struct request *request, json_t *result)
{
    result = clean(request, result);
    answer(request, result, false, 200);
    json_decref(result);
}

void request_resume(struct request *parked, struct request *retry)
{
    json_decref(parked->id);
    json_decref(parked->progress_token);
    parked->id = json_incref(retry->id);
    parked->progress_token = json_incref(retry->progress_token);
    parked->outlet = retry->outlet;
    parked->outlet->cancel_on_close = parked;
    retry->outlet = NULL;
    request_free(retry);
}

void request_cancel(struct request *request)
{
    if (request->reply)
        return;
    request->cancelled = true;
    if (request->pending.link)
        pending_fail(&request->pending, "the request was cancelled");
    else if (!LIST_EMPTY(&request->handles))
        request_fail(request, 200, RPC_INTERNAL_ERROR, "the request was cancelled");
}

/* A call that has run is answered even if its last record was lost. */
static void deliver(void *context, const char *audit_failure)
{
    struct request *request = context;

    (void)audit_failure;
    answer(request, request->reply, request->reply_is_error, request->status);
    request_free(request);
}

static void finish(struct request *request, int status, json_t *payload, bool is_error)
{
    struct metrics *metrics = &request->gateway->metrics;
    bool failed = is_error || json_is_true(json_object_get(payload, "isError"));

    drop_handles(request);
    request->reply = clean(request, payload);
    request->reply_is_error = is_error;
    request->status = status;
    if (!request->audited) {
        deliver(request, NULL);
    } else if (request->call_record == 0) {
        metrics_count_call(metrics, OUTCOME_DENIED, clock_ms() - request->started);
        record_call(request, json_at(request->reply, is_error ? "/message" : "/content/0/text"),
                    request_waiter(request, deliver));
    } else {
        metrics_count_call(metrics, failed ? OUTCOME_ERROR : OUTCOME_OK,
                           clock_ms() - request->started);
        metrics->anomalies += json_array_size(request->anomalies);
        record_result(request, failed, request_waiter(request, deliver));
    }
}

void request_succeed(struct request *request, json_t *result)
{
    translate_result(request, result);
    finish(request, 200, result, false);
}

void request_relay_error(struct request *request, int status, json_t *error)
{
    finish(request, status, error, true);
}

static json_t *format_text(const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);
    json_t *string = json_text(text);

    free(text);
    return string;
}

void request_fail(struct request *request, int status, int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_t *message = format_text(format, arguments);
    va_end(arguments);
    finish(request, status, json_pack("{si so}", "code", code, "message", message), true);
}

void request_fail_tool(struct request *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_t *text = format_text(format, arguments);
    va_end(arguments);
    request_succeed(request, json_pack("{s[{ss so}] sb}", "content", "type", "text", "text", text,
                                       "isError", true));
}

void request_fail_upstream(struct request *request, const char *failure)
{
    request_fail(request, 200, GATEWAY_UNAVAILABLE, "upstream %s: %s",
                 request->upstream->config->name, failure);
}
