/* Keeps track of the calls in flight, and gives each message from the server its place. */
#include "common/clock.h"
#include "common/text.h"
#include "harness/client/internal.h"
#include "harness/client/message.h"

#include <string.h>

enum {
    MAX_INPUT_ROUNDS = 8,
    MAX_NOTIFICATIONS = 256,
    MAX_UNASKED_MESSAGES = 100000
};
#define MAX_UNASKED_BYTES (8 * CLIENT_MESSAGE_LIMIT)
#define MAX_KEPT_NOTIFICATION (64 * KIB)

static void finish(struct exchange *exchange, enum call_outcome outcome)
{
    struct client *client = exchange->client;

    exchange->call.outcome = outcome;
    exchange->call.elapsed_ms = clock_ms() - exchange->started;
    client->transport->cancel(client, exchange);
    buf_free(&exchange->body);
    TAILQ_REMOVE(&client->pending, exchange, link);
    TAILQ_INSERT_TAIL(&client->ended, exchange, link);
    client->pending_count--;
}

void exchange_fail(struct exchange *exchange, enum call_outcome outcome, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    exchange->call.problem = xvasprintf(format, arguments);
    va_end(arguments);
    finish(exchange, outcome);
}

/* Takes over `message`. */
static void transmit(struct exchange *exchange, json_t *message, const struct call_options *options)
{
    struct client *client = exchange->client;

    if (options->id)
        json_object_set_new(message, "id", json_deep_copy(options->id));
    json_decref(exchange->message);
    exchange->message = message;
    exchange->id = json_object_get(message, "id");
    exchange->deadline = clock_ms() + exchange->timeout_ms;
    buf_reset(&exchange->body);
    if (options->raw)
        buf_append(&exchange->body, options->raw,
                   options->raw_length ? options->raw_length : strlen(options->raw));
    else
        json_append_to(&exchange->body, message, JSON_COMPACT);

    if (client->problem)
        exchange_fail(exchange, CALL_BROKEN, "%s", client->problem);
    else
        client->transport->send(client, exchange);
}

static void continue_with_input(struct exchange *exchange, const json_t *result)
{
    struct client *client = exchange->client;
    json_t *params =
        client_supply_input(client, json_object_get(exchange->message, "params"), result);

    exchange->input_rounds_left--;
    transmit(exchange, client_compose(client, json_get_text(exchange->message, "method"), params),
             &(struct call_options){0});
}

void exchange_answer(struct exchange *exchange, json_t *reply, const char *bytes, size_t length)
{
    struct call *call = &exchange->call;
    json_t *result = json_object_get(reply, "result");
    json_t *error = json_object_get(reply, "error");

    exchange->client->unasked_messages = exchange->client->unasked_bytes = 0;
    if (exchange->input_rounds_left > 0 &&
        text_equal(json_get_text(result, "resultType"), "input_required")) {
        continue_with_input(exchange, result);
        json_decref(reply);
        return;
    }
    call->reply = reply;
    call->error = result && json_is_null(error) ? NULL : error;
    call->result = call->error ? NULL : result;
    buf_append(&call->raw, bytes, length);
    finish(exchange, call->error ? CALL_ERROR : CALL_RESULT);
}

static struct exchange *find_asker(struct client *client, const json_t *id, struct exchange *via)
{
    bool anonymous = !id || json_is_null(id);
    struct exchange *exchange;

    if (via)
        return via->call.outcome == CALL_PENDING && (anonymous || json_equal(via->id, id)) ? via
                                                                                           : NULL;
    TAILQ_FOREACH (exchange, &client->pending, link) {
        /* An error with no id answers what the server could not read. */
        if (anonymous ? !exchange->call.request || client->shaking_hands
                      : json_equal(exchange->id, id))
            return exchange;
    }
    return NULL;
}

static void dispatch(struct client *client, json_t *message, const char *bytes, size_t length,
                     struct exchange *via)
{
    enum message_kind kind = message_kind_of(message);
    struct exchange *asker =
        kind == MESSAGE_RESPONSE ? find_asker(client, json_object_get(message, "id"), via) : NULL;

    if (asker) {
        exchange_answer(asker, json_incref(message), bytes, length);
    } else if (kind == MESSAGE_REQUEST) {
        client_serve_request(client, message);
    } else if (kind == MESSAGE_NOTIFICATION && length <= MAX_KEPT_NOTIFICATION) {
        if (json_array_size(client->notifications) == MAX_NOTIFICATIONS)
            json_array_remove(client->notifications, 0);
        json_array_append(client->notifications, message);
    } else if (kind == MESSAGE_NONE && length > 0) {
        client->server.stray_lines++;
    }
}

void client_receive(struct client *client, const char *bytes, size_t length, struct exchange *via)
{
    if (client->problem)
        return;
    client->unasked_bytes += length;
    if (++client->unasked_messages > MAX_UNASKED_MESSAGES ||
        client->unasked_bytes > MAX_UNASKED_BYTES) {
        client_break(client, "the target flooded its output: more than 100,000 messages or 256 MiB "
                             "with no answer among them");
        return;
    }

    json_t *message = message_parse(bytes, length);

    if (json_array_size(message) == 0)
        dispatch(client, message, bytes, length, via);
    for (size_t i = 0; i < json_array_size(message); i++)
        dispatch(client, json_array_get(message, i), bytes, length, via);
    json_decref(message);
}

void client_break(struct client *client, const char *problem)
{
    if (!client->problem)
        client->problem = xstrdup(problem);
    while (!TAILQ_EMPTY(&client->pending))
        exchange_fail(TAILQ_FIRST(&client->pending), CALL_BROKEN, "%s", client->problem);
}

void client_notify(struct client *client, const char *method, json_t *params)
{
    json_t *message =
        json_pack("{s:s, s:s, s:o*}", "jsonrpc", "2.0", "method", method, "params", params);

    if (!client->problem)
        client->transport->tell(client, message);
    json_decref(message);
}

struct call *client_send(struct client *client, const char *method, json_t *params,
                         const struct call_options *options)
{
    static const struct call_options defaults;
    struct exchange *exchange = xcalloc(1, sizeof(*exchange));
    json_t *message = client_compose(client, method ? method : "", params);

    options = options ? options : &defaults;
    exchange->client = client;
    exchange->call.request = options->raw ? NULL : json_incref(message);
    exchange->call.raw = BUF_INIT(CLIENT_MESSAGE_LIMIT);
    exchange->body = BUF_UNBOUNDED;
    exchange->url = options->url ? xstrdup(options->url) : NULL;
    exchange->started = clock_ms();
    exchange->timeout_ms =
        options->timeout_ms ? options->timeout_ms : client->options.call_timeout_ms;
    exchange->input_rounds_left = options->raw || options->no_input_rounds ? 0 : MAX_INPUT_ROUNDS;
    strlist_extend(&exchange->headers, options->headers);
    TAILQ_INSERT_TAIL(&client->pending, exchange, link);
    client->pending_count++;
    transmit(exchange, message, options);
    return &exchange->call;
}

struct call *client_send_tool(struct client *client, const char *tool, json_t *arguments,
                              const struct call_options *options)
{
    return client_send(client, "tools/call",
                       json_pack("{s:o, s:o}", "name", json_text(tool), "arguments",
                                 arguments ? arguments : json_object()),
                       options);
}

struct call *client_request(struct client *client, const char *method, json_t *params,
                            const struct call_options *options)
{
    struct call *call = client_send(client, method, params, options);

    client_wait(client, call);
    return call;
}

struct call *client_call_tool(struct client *client, const char *tool, json_t *arguments,
                              const struct call_options *options)
{
    struct call *call = client_send_tool(client, tool, arguments, options);

    client_wait(client, call);
    return call;
}

static void mind_the_clock(struct client *client)
{
    int64_t now = clock_ms();

    for (struct exchange *exchange = TAILQ_FIRST(&client->pending), *next; exchange;
         exchange = next) {
        next = TAILQ_NEXT(exchange, link);
        if (now >= exchange->deadline) {
            exchange_fail(exchange, CALL_TIMEOUT, "no answer within %g s",
                          exchange->timeout_ms / 1000.0);
        } else if (exchange->resend_at && now >= exchange->resend_at && !client->session_lost) {
            exchange->resend_at = 0;
            client->transport->send(client, exchange);
        }
    }
}

void client_pump(struct client *client, int timeout_ms)
{
    int64_t deadline = clock_ms() + timeout_ms;
    size_t pending = client->pending_count;
    size_t unasked = client->unasked_messages;

    do {
        int left = clock_until(deadline);

        client->transport->pump(client, left < CLIENT_TICK_MS ? left : CLIENT_TICK_MS);
        if (client->session_lost)
            client_renew_session(client);
        if (clock_ms() < client->next_tick)
            continue;
        client->next_tick = clock_ms() + CLIENT_TICK_MS / 2;
        if (client->options.tick && !client->options.tick(client->options.context)) {
            /* Its last words may still be in the pipe. */
            client->transport->pump(client, 0);
            client_break(client, "the target ended");
        }
        mind_the_clock(client);
    } while (pending == client->pending_count && unasked == client->unasked_messages &&
             clock_until(deadline) > 0);
}

static struct call *hand_over(struct exchange *exchange)
{
    if (exchange && exchange->client) {
        TAILQ_REMOVE(&exchange->client->ended, exchange, link);
        exchange->client = NULL;
    }
    return (struct call *)exchange;
}

void client_wait(struct client *client, struct call *call)
{
    while (call->outcome == CALL_PENDING)
        client_pump(client, CLIENT_TICK_MS);
    hand_over((struct exchange *)call);
}

struct call *client_wait_any(struct client *client)
{
    while (TAILQ_EMPTY(&client->ended) && client->pending_count > 0)
        client_pump(client, CLIENT_TICK_MS);
    return hand_over(TAILQ_FIRST(&client->ended));
}

void call_free(struct call *call)
{
    struct exchange *exchange = (struct exchange *)call;

    if (!call)
        return;
    if (call->outcome == CALL_PENDING)
        finish(exchange, CALL_TIMEOUT);
    hand_over(exchange);
    json_decref(call->request);
    json_decref(call->reply);
    buf_free(&call->raw);
    strlist_free(&call->http_headers);
    free(call->problem);
    json_decref(exchange->message);
    strlist_free(&exchange->headers);
    free(exchange->url);
    free(exchange->resume_after);
    free(exchange->text);
    free(exchange->summary);
    free(exchange);
}
