/* An upstream that speaks Streamable HTTP. libcurl allows little inside its callbacks, so they only
 * store what came, and an event of the exchange's own works through it. */
#include "common/clock.h"
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/mcp/sse.h"
#include "common/text.h"
#include "targets/gateway/http/fetch.h"
#include "targets/gateway/policy/mirror.h"

#include <string.h>

enum {
    RESUME_MS = 1000,
    MAX_RESUME_MS = 30000,
    COURTESY_MS = 10000,
    FAREWELL_MS = 2000
};

enum purpose {
    FOR_REPLY,
    FOR_NOTHING,   /* carries a notification or a response */
    FOR_HANDSHAKE, /* carries notifications/initialized */
    FOR_NEWS,      /* the session's standing GET */
};

struct channel {
    char *session_id;
    LIST_HEAD(, exchange) exchanges;
};

struct exchange {
    LIST_ENTRY(exchange) in_channel;
    struct link *link; /* NULL once abandoned */
    enum purpose purpose;
    struct pending *pending;
    struct fetch *fetch; /* NULL once it is over */
    struct event *work;
    int status;
    bool is_stream, resumed;
    const char *failure;
    int64_t resume_at;
    struct buf inbox;
    struct sse_reader events;
    struct line_reader lines;
};

static void abandon(struct exchange *exchange)
{
    if (exchange->pending)
        exchange->pending->exchange = NULL;
    if (exchange->fetch)
        fetch_cancel(exchange->fetch);
    exchange->pending = NULL;
    exchange->fetch = NULL;
    exchange->link = NULL;
    LIST_REMOVE(exchange, in_channel);
    event_active(exchange->work, 0, 0);
}

static void note_response(struct exchange *exchange, const struct fetch *fetch)
{
    struct link *link = exchange->link;
    struct channel *channel = link->channel;

    exchange->status = fetch_status(fetch);
    exchange->is_stream = fetch_is_event_stream(fetch);
    if (exchange->pending == &link->initialize && !channel->session_id && fetch_session_id(fetch))
        channel->session_id = xstrdup(fetch_session_id(fetch));
    event_active(exchange->work, 0, 0);
}

static bool on_data(void *context, struct fetch *fetch, const char *bytes, size_t length)
{
    struct exchange *exchange = context;

    note_response(exchange, fetch);
    return buf_append(&exchange->inbox, bytes, length);
}

static void on_done(void *context, struct fetch *fetch, const char *failure)
{
    struct exchange *exchange = context;

    note_response(exchange, fetch);
    exchange->fetch = NULL;
    exchange->failure = exchange->inbox.overflowed ? "its reply is larger than the limit" : failure;
}

/* False if the text is not JSON. */
static bool deliver(struct exchange *exchange, const char *text, size_t length)
{
    json_t *message = exchange->link ? wire_parse(text, length, WIRE_LENIENT, NULL) : NULL;
    bool parsed = message != NULL;

    if (json_is_object(message))
        link_receive(exchange->link, message, length, exchange->pending);
    json_decref(message);
    return parsed;
}

static void on_event(void *exchange, const char *type, const char *data, size_t length)
{
    if (text_equal(type, "message"))
        deliver(exchange, data, length);
}

static void on_line(void *exchange, const char *line, size_t length)
{
    if (line)
        deliver(exchange, line, length);
}

/* Some servers stream a message a line under the content type of JSON. */
static void read_inbox(struct exchange *exchange)
{
    struct buf *inbox = &exchange->inbox;
    bool endless = exchange->pending == &exchange->link->watch;

    if (exchange->is_stream) {
        if (!sse_reader_feed(&exchange->events, buf_text(inbox), inbox->length))
            exchange->failure = "its reply is larger than the limit";
    } else if (exchange->fetch && !endless) {
        return;
    } else if (exchange->fetch || !deliver(exchange, buf_text(inbox), inbox->length)) {
        line_reader_feed(&exchange->lines, buf_text(inbox), inbox->length, on_line, exchange);
        if (!exchange->fetch)
            line_reader_feed(&exchange->lines, "\n", 1, on_line, exchange);
    }
    buf_reset(inbox);
}

static json_t *protocol_headers(const struct link *link, const json_t *message)
{
    const struct channel *channel = link->channel;
    const json_t *params = json_object_get(message, "params");
    const char *method = json_get_text(message, "method");
    const char *stated = json_get_text(json_object_get(params, "_meta"), MCP_META_VERSION);
    json_t *headers = json_pack("{ss}", "accept", "application/json, text/event-stream");

    json_set_text(headers, "mcp-session-id", channel->session_id);
    if (!text_equal(method, "initialize"))
        json_set_text(headers, "mcp-protocol-version", stated ? stated : link->upstream->revision);
    if (stated && method)
        mirror_write_message(headers, method, params);
    return headers;
}

/* Takes over `headers`. */
static struct fetch *start(const struct link *link, struct fetch_options options, json_t *headers)
{
    const struct upstream_config *config = link->upstream->config;

    options.url = config->url;
    options.ca_file = config->ca_file;
    options.headers[0] = config->headers;
    options.headers[1] = headers;

    struct fetch *fetch = fetch_start(link->gateway->fetcher, &options);

    json_decref(headers);
    return fetch;
}

/* A GET if `message` is NULL. */
static void transfer(struct exchange *exchange, const json_t *message)
{
    json_t *headers = protocol_headers(exchange->link, message);
    bool brief = exchange->purpose == FOR_NOTHING || exchange->purpose == FOR_HANDSHAKE;
    struct buf body = BUF_UNBOUNDED;

    if (message)
        wire_write(&body, message, WIRE_UTF8);
    if (message && exchange->pending)
        json_object_update(headers, exchange->pending->headers);
    if (exchange->events.last_id.length > 0)
        json_set_text(headers, "last-event-id", exchange->events.last_id.data);
    sse_reader_free(&exchange->events);
    sse_reader_init(&exchange->events, exchange->inbox.limit, on_event, exchange);
    if (json_object_get(headers, "last-event-id"))
        buf_append_text(&exchange->events.last_id, json_get_text(headers, "last-event-id"));
    exchange->resume_at = 0;
    exchange->failure = NULL;
    exchange->fetch = start(exchange->link,
                            (struct fetch_options){.body = body.data,
                                                   .body_length = body.length,
                                                   .timeout_ms = brief ? COURTESY_MS : 0,
                                                   .context = exchange,
                                                   .on_data = on_data,
                                                   .on_done = on_done},
                            headers);
    buf_free(&body);
}

static void work(evutil_socket_t fd, short what, void *context);

static void exchange_start(struct link *link, enum purpose purpose, const json_t *message,
                           struct pending *pending)
{
    size_t limit = link->gateway->config->limits.result_bytes + MIB;
    struct channel *channel = link->channel;
    struct exchange *exchange = xmalloc(sizeof(*exchange));

    *exchange = (struct exchange){.link = link,
                                  .purpose = purpose,
                                  .pending = pending,
                                  .work = event_new(link->gateway->base, -1, 0, work, exchange),
                                  .inbox = BUF_INIT(limit),
                                  .lines = LINE_READER_INIT(limit)};
    LIST_INSERT_HEAD(&channel->exchanges, exchange, in_channel);
    if (pending)
        pending->exchange = exchange;
    transfer(exchange, message);
}

/* What shows that the whole link is lost, or NULL. A probe that meets an outage or a refusal of our
 * credential must not pass for a server that is merely old. */
static const char *link_trouble(const struct exchange *exchange, struct error *text)
{
    const struct link *link = exchange->link;
    const struct channel *channel = link->channel;
    int status = exchange->status;
    bool unserved = status == 401 || status == 403 || status == 429 || status >= 500;

    if (exchange->fetch)
        return NULL;
    if (status == 0)
        return link->pending_by_id.count <= (exchange->pending != NULL) ? exchange->failure : NULL;
    if (status == 404 && channel->session_id &&
        (exchange->purpose != FOR_NEWS || exchange->resumed))
        return "its session has ended";
    error_set(text, "it answered with HTTP status %d", status);
    return link->state == LINK_CONNECTING && unserved ? text->text : NULL;
}

static bool can_resume(const struct exchange *exchange)
{
    if (exchange->status != 200 || !exchange->is_stream || exchange->events.overflowed ||
        upstream_modern(exchange->link->upstream))
        return false;
    return exchange->purpose == FOR_NEWS ||
           (exchange->purpose == FOR_REPLY && exchange->events.last_id.length > 0);
}

static void conclude(struct exchange *exchange)
{
    struct link *link = exchange->link;
    struct pending *pending = exchange->pending;
    int64_t pause = exchange->events.retry_ms < 0 ? RESUME_MS : exchange->events.retry_ms;
    struct error cause;

    if (can_resume(exchange)) {
        exchange->resume_at = clock_ms() + (pause < MAX_RESUME_MS ? pause : MAX_RESUME_MS);
        exchange->resumed = true;
        return;
    }
    abandon(exchange);
    if (pending) {
        error_set(&cause, "it gave no reply (HTTP status %d)", exchange->status);
        pending_fail(pending, exchange->failure ? exchange->failure : cause.text);
    } else if (exchange->purpose == FOR_HANDSHAKE) {
        exchange_start(link, FOR_NEWS, NULL, NULL);
        link_established(link);
    }
}

static void work(evutil_socket_t fd, short what, void *context)
{
    struct exchange *exchange = context;
    struct error text;
    const char *trouble = exchange->link ? link_trouble(exchange, &text) : NULL;

    (void)fd, (void)what;
    if (trouble)
        link_fail(exchange->link, trouble);
    if (exchange->link)
        read_inbox(exchange);
    if (exchange->link && (!exchange->fetch || exchange->events.overflowed))
        conclude(exchange);
    if (exchange->link)
        return;
    event_free(exchange->work);
    buf_free(&exchange->inbox);
    sse_reader_free(&exchange->events);
    line_reader_free(&exchange->lines);
    free(exchange);
}

static bool http_open(struct link *link, struct error *error)
{
    (void)error;
    link->channel = xcalloc(1, sizeof(struct channel));
    return true;
}

static bool http_send(struct link *link, const json_t *message, struct pending *pending)
{
    bool initialized = text_equal(json_get_text(message, "method"), "notifications/initialized");

    exchange_start(link,
                   pending       ? FOR_REPLY
                   : initialized ? FOR_HANDSHAKE
                                 : FOR_NOTHING,
                   message, pending);
    return true;
}

static void http_forget(struct pending *pending)
{
    abandon(pending->exchange);
}

static void http_tick(struct link *link, int64_t now)
{
    const struct channel *channel = link->channel;
    struct exchange *exchange;

    LIST_FOREACH (exchange, &channel->exchanges, in_channel)
        if (exchange->resume_at != 0 && now >= exchange->resume_at)
            transfer(exchange, NULL);
}

static void http_close(struct link *link)
{
    struct channel *channel = link->channel;

    while (!LIST_EMPTY(&channel->exchanges))
        abandon(LIST_FIRST(&channel->exchanges));
    if (channel->session_id)
        start(link, (struct fetch_options){.method = "DELETE", .timeout_ms = FAREWELL_MS},
              protocol_headers(link, NULL));
    free(channel->session_id);
    free(channel);
}

const struct transport upstream_over_http = {.open = http_open,
                                             .send = http_send,
                                             .close = http_close,
                                             .forget = http_forget,
                                             .tick = http_tick};
