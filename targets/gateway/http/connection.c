#include "targets/gateway/http/connection.h"

#include "common/clock.h"
#include "targets/gateway/http/fetch.h"
#include "targets/gateway/wire.h"

#include <errno.h>
#include <openssl/err.h>
#include <string.h>
#include <unistd.h>

enum {
    IDLE_MS = 75000,
    LINGER_MS = 2000,
    SEND_MS = 30000,
    KEPT_CAPACITY = 16384,
    MAX_BACKLOG = 256 * 1024,
    MAX_HEADERS = 16384,
    WOULD_BLOCK = -2,
};

void connection_close(struct connection *connection)
{
    TAILQ_REMOVE(&connection->server->connections, connection, in_server);
    connection->server->count--;
    if (connection->gone)
        connection->gone(connection->gone_context);
    event_free(connection->readable);
    event_free(connection->writable);
    SSL_free(connection->tls);
    close(connection->socket);
    incoming_free(&connection->request);
    buf_free(&connection->backlog);
    buf_free(&connection->headers);
    buf_free(&connection->unsent);
    free(connection);
}

/* The read handler closes it, so that no caller finds it freed. */
static void break_off(struct connection *connection)
{
    connection->state = CONNECTION_BROKEN;
    event_active(connection->readable, EV_READ, 0);
}

static ssize_t tls_result(struct connection *connection, int count)
{
    int problem = count > 0 ? SSL_ERROR_NONE : SSL_get_error(connection->tls, count);

    ERR_clear_error();
    if (problem == SSL_ERROR_WANT_WRITE)
        event_add(connection->writable, NULL);
    return problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE ? WOULD_BLOCK : count;
}

static ssize_t plain_result(ssize_t count)
{
    return count < 0 && (errno == EAGAIN || errno == EINTR) ? WOULD_BLOCK : count;
}

static ssize_t receive(struct connection *connection, char *bytes, size_t size)
{
    if (!connection->tls)
        return plain_result(recv(connection->socket, bytes, size, 0));
    ERR_clear_error();
    return tls_result(connection, SSL_read(connection->tls, bytes, (int)size));
}

static ssize_t transmit(struct connection *connection, const char *bytes, size_t length)
{
    if (!connection->tls)
        return plain_result(send(connection->socket, bytes, length, MSG_NOSIGNAL));
    ERR_clear_error();
    return tls_result(connection, SSL_write(connection->tls, bytes, (int)length));
}

/* Closing with unread input would reset the connection, and could lose the response. */
static void linger(struct connection *connection)
{
    if (connection->tls)
        SSL_shutdown(connection->tls);
    shutdown(connection->socket, SHUT_WR);
    connection->deadline = clock_ms() + LINGER_MS;
}

static void flush(struct connection *connection)
{
    struct buf *unsent = &connection->unsent;

    if (unsent->overflowed)
        break_off(connection);
    while (connection->state != CONNECTION_BROKEN && connection->sent < unsent->length) {
        ssize_t count = transmit(connection, unsent->data + connection->sent,
                                 unsent->length - connection->sent);

        if (count == WOULD_BLOCK) {
            if (connection->send_deadline == 0)
                connection->send_deadline = clock_ms() + SEND_MS;
            event_add(connection->writable, NULL);
            return;
        }
        if (count <= 0)
            break_off(connection);
        else
            connection->sent += (size_t)count;
        connection->send_deadline = 0;
    }
    if (unsent->capacity > KEPT_CAPACITY)
        buf_free(unsent);
    buf_reset(unsent);
    connection->sent = 0;
    if (connection->state == CONNECTION_CLOSING)
        linger(connection);
    else if (connection->state == CONNECTION_IDLE && connection->backlog.length > 0)
        event_active(connection->readable, EV_READ, 0);
}

static void await_request(struct connection *connection)
{
    connection->state = connection->keep_alive ? CONNECTION_IDLE : CONNECTION_CLOSING;
    connection->deadline = clock_ms() + IDLE_MS;
}

static void end_response(struct connection *connection)
{
    connection->gone = NULL;
    connection->streaming = false;
    if (connection->state == CONNECTION_RECEIVING && connection->keep_alive)
        connection->answered_early = connection->request.discard_body = true;
    else if (connection->state != CONNECTION_BROKEN)
        await_request(connection);
    flush(connection);
}

static void write_head(struct connection *connection, int status, const char *type)
{
    struct buf *out = &connection->unsent;

    connection->keep_alive = connection->keep_alive && !connection->server->draining;
    buf_append_text(out, "HTTP/1.1 ");
    wire_write_integer(out, status);
    buf_append_char(out, ' ');
    buf_append_text(out, http_status_str((enum http_status)status));
    buf_append_text(out, "\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
    if (!connection->keep_alive)
        buf_append_text(out, "Connection: close\r\n");
    buf_append(out, connection->headers.data, connection->headers.length);
    buf_reset(&connection->headers);
    if (type) {
        buf_append_text(out, "Content-Type: ");
        buf_append_text(out, type);
        buf_append_text(out, "\r\n");
    }
}

void connection_header(struct connection *connection, const char *name, const char *value)
{
    if (header_value_valid(value))
        buf_printf(&connection->headers, "%s: %s\r\n", name, value);
}

void connection_respond(struct connection *connection, int status, const char *type,
                        const char *body, size_t length)
{
    struct buf *out = &connection->unsent;

    write_head(connection, status, type);
    if (status != 204) {
        buf_append_text(out, "Content-Length: ");
        wire_write_integer(out, (long long)length);
        buf_append_text(out, "\r\n");
    }
    buf_append_text(out, "\r\n");
    if (connection->request.parser.method != HTTP_HEAD)
        buf_append(out, body, length);
    end_response(connection);
}

static bool is_chunked(const struct connection *connection)
{
    return connection->request.parser.http_minor > 0;
}

void connection_send_event(struct connection *connection, const char *data, size_t length)
{
    const char *start = data ? "event: message\ndata: " : ":";
    struct buf *out = &connection->unsent;

    if (connection->sent > out->length / 2) {
        buf_consume(out, connection->sent);
        connection->sent = 0;
    }
    if (!connection->streaming) {
        write_head(connection, 200, "text/event-stream");
        buf_append_text(out, "X-Accel-Buffering: no\r\n");
        buf_append_text(out,
                        is_chunked(connection) ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
        connection->streaming = true;
    }
    if (is_chunked(connection))
        buf_printf(out, "%zx\r\n", strlen(start) + length + 2);
    buf_append_text(out, start);
    buf_append(out, data, length);
    buf_append_text(out, is_chunked(connection) ? "\n\n\r\n" : "\n\n");
    flush(connection);
}

void connection_end_stream(struct connection *connection)
{
    if (is_chunked(connection))
        buf_append_text(&connection->unsent, "0\r\n\r\n");
    end_response(connection);
}

void connection_watch(struct connection *connection, void (*gone)(void *context), void *context)
{
    connection->gone = gone;
    connection->gone_context = context;
}

static void refuse(struct connection *connection, int status, const char *cause)
{
    const struct server_options *options = &connection->server->options;

    connection->keep_alive = false;
    buf_reset(&connection->headers);
    if (connection->answered_early)
        end_response(connection);
    else
        options->on_malformed(options->context, connection, status, cause);
}

static void on_head(struct connection *connection)
{
    const struct server_options *options = &connection->server->options;
    const struct incoming *request = &connection->request;
    const char *expect = incoming_header(request, "expect");
    bool keep_alive = is_chunked(connection) && http_should_keep_alive(&request->parser);

    /* A client that waits for leave to send its body will not send it after a refusal. */
    connection->keep_alive = keep_alive && !expect;
    options->on_head(options->context, connection, request);
    if (connection->state != CONNECTION_RECEIVING || connection->answered_early)
        return;
    connection->keep_alive = keep_alive;
    connection->served = true;
    if (expect && is_chunked(connection)) {
        buf_append_text(&connection->unsent, "HTTP/1.1 100 Continue\r\n\r\n");
        flush(connection);
    }
}

static void on_complete(struct connection *connection)
{
    const struct server_options *options = &connection->server->options;

    if (connection->answered_early) {
        await_request(connection);
        return;
    }
    connection->state = CONNECTION_SERVING;
    options->on_body(options->context, connection, &connection->request);
    if (connection->request.body.capacity > KEPT_CAPACITY)
        buf_free(&connection->request.body);
}

/* The next request waits until the client has taken the last response. */
static bool can_parse(const struct connection *connection)
{
    return connection->state == CONNECTION_RECEIVING ||
           (connection->state == CONNECTION_IDLE && connection->unsent.length == 0);
}

static void consume(struct connection *connection, const char *bytes, size_t length)
{
    for (size_t used = 0; length > 0 && can_parse(connection); bytes += used, length -= used) {
        if (connection->state == CONNECTION_IDLE) {
            incoming_reset(&connection->request);
            connection->state = CONNECTION_RECEIVING;
            connection->answered_early = false;
            connection->deadline = clock_ms() + connection->server->options.request_ms;
        }

        enum incoming_step step = incoming_feed(&connection->request, bytes, length, &used);

        if (step == INCOMING_HEAD)
            on_head(connection);
        else if (step == INCOMING_COMPLETE)
            on_complete(connection);
        else if (step == INCOMING_REFUSED)
            refuse(connection, connection->request.refusal_status, connection->request.refusal);
    }
    if (length > 0 && connection->state != CONNECTION_CLOSING &&
        !buf_append(&connection->backlog, bytes, length))
        break_off(connection);
}

static void on_readable(evutil_socket_t socket, short what, void *context)
{
    static char bytes[64 * KIB]; /* holds a whole TLS record, so none stays buffered */
    struct connection *connection = context;

    (void)socket, (void)what;
    if (connection->backlog.length > 0 && can_parse(connection)) {
        struct buf backlog = connection->backlog;

        connection->backlog = BUF_INIT(MAX_BACKLOG);
        consume(connection, backlog.data, backlog.length);
        buf_free(&backlog);
        return;
    }

    ssize_t count =
        connection->state == CONNECTION_BROKEN ? 0 : receive(connection, bytes, sizeof(bytes));

    if (count > 0)
        consume(connection, bytes, (size_t)count);
    else if (count != WOULD_BLOCK)
        connection_close(connection);
}

static void on_writable(evutil_socket_t socket, short what, void *context)
{
    struct connection *connection = context;

    (void)socket, (void)what;
    flush(connection);
    if (connection->tls)
        event_active(connection->readable, EV_READ, 0); /* the handshake may have waited */
}

void connection_open(struct server *server, int socket)
{
    struct connection *connection = xmalloc(sizeof(*connection));

    *connection = (struct connection){
        .server = server,
        .socket = socket,
        .readable = event_new(server->base, socket, EV_READ | EV_PERSIST, on_readable, connection),
        .writable = event_new(server->base, socket, EV_WRITE, on_writable, connection),
        .deadline = clock_ms() + server->options.request_ms,
        .backlog = BUF_INIT(MAX_BACKLOG),
        .headers = BUF_INIT(MAX_HEADERS),
        .unsent = BUF_INIT(server->options.max_unsent),
    };
    incoming_init(&connection->request, server->options.max_body);
    TAILQ_INSERT_TAIL(&server->connections, connection, in_server);
    server->count++;
    event_add(connection->readable, NULL);
    if (!server->tls)
        return;
    connection->tls = SSL_new(server->tls);
    if (!connection->tls || SSL_set_fd(connection->tls, socket) != 1)
        break_off(connection);
    else
        SSL_set_accept_state(connection->tls);
}

void connection_tick(struct connection *connection, int64_t now)
{
    bool idle = connection->state == CONNECTION_IDLE;

    if (connection->send_deadline != 0) {
        if (now >= connection->send_deadline)
            connection_close(connection);
    } else if (connection->state == CONNECTION_RECEIVING) {
        if (now >= connection->deadline)
            refuse(connection, 408, "the request came too slowly");
    } else if (connection->state != CONNECTION_SERVING &&
               (now >= connection->deadline || (idle && connection->server->draining))) {
        connection_close(connection);
    }
}
