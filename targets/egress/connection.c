#include "targets/egress/connection.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "targets/egress/forward.h"
#include "targets/egress/judge.h"

#include <string.h>

enum {
    TLS_HANDSHAKE_BYTE = 0x16
};

struct connection {
    struct grant *grant;
    int fd;
    SSL *ssl;
    struct destination tunnel; /* of the CONNECT request, if there was one */
    struct incoming request;
    char input[16384];
    size_t start, end; /* of what is in `input` and not parsed yet */
};

static bool send_bytes(const struct connection *connection, const char *bytes, size_t length)
{
    size_t written;

    if (!connection->ssl)
        return fd_write_all(connection->fd, bytes, length);
    return length == 0 || SSL_write_ex(connection->ssl, bytes, length, &written) == 1;
}

static bool send_text(const struct connection *connection, const char *text)
{
    return send_bytes(connection, text, strlen(text));
}

static bool receive(struct connection *connection)
{
    ssize_t length = connection->ssl
                         ? SSL_read(connection->ssl, connection->input, sizeof(connection->input))
                         : recv(connection->fd, connection->input, sizeof(connection->input), 0);

    connection->start = 0;
    connection->end = length > 0 ? (size_t)length : 0;
    return length > 0;
}

/* Always false: a refusal ends the connection. The cause is in the status line too, as that is all
 * that a client shows of a refused CONNECT. */
static bool refuse(const struct connection *connection, int status, const char *cause)
{
    char *line = text_printable(cause);
    char *reply = xasprintf("HTTP/1.1 %d %s\r\nProxy-Status: assay-egress\r\n"
                            "Content-Type: text/plain\r\nConnection: close\r\n"
                            "Content-Length: %zu\r\n\r\nassay-egress: %s\n",
                            status, line, strlen("assay-egress: \n") + strlen(line), line);

    send_text(connection, reply);
    free(reply);
    free(line);
    return false;
}

/* Takes up TLS if that is what the client starts with. */
static bool greet(struct connection *connection)
{
    const char *host = *connection->tunnel.host ? connection->tunnel.host : "unnamed.invalid";
    unsigned char first;

    if (recv(connection->fd, &first, 1, MSG_PEEK) != 1)
        return false;
    if (first != TLS_HANDSHAKE_BYTE)
        return true;
    connection->ssl = authority_serve(connection->grant->authority, host);
    return connection->ssl && SSL_set_fd(connection->ssl, connection->fd) == 1 &&
           SSL_accept(connection->ssl) == 1;
}

static bool read_request(struct connection *connection)
{
    struct incoming *request = &connection->request;
    int64_t deadline = clock_ms() + connection->grant->config->timeout_seconds * 1000;
    enum incoming_step step = INCOMING_MORE;
    size_t used;

    incoming_reset(request);
    while (step != INCOMING_COMPLETE) {
        if (connection->start == connection->end && !receive(connection))
            return false;
        if (clock_ms() > deadline)
            return refuse(connection, 408, "the request came too slowly");
        step = incoming_feed(request, connection->input + connection->start,
                             connection->end - connection->start, &used);
        connection->start += used;
        if (step == INCOMING_REFUSED)
            return refuse(connection, request->refusal_status, request->refusal);
        if (step == INCOMING_HEAD && incoming_header(request, "Expect"))
            send_text(connection, "HTTP/1.1 100 Continue\r\n\r\n");
    }
    return true;
}

static bool open_tunnel(struct connection *connection)
{
    struct error cause;

    if (connection->ssl || *connection->tunnel.host)
        return refuse(connection, 400, "CONNECT cannot be sent inside a tunnel");
    if (connection->start != connection->end)
        return refuse(connection, 400, "data followed CONNECT before its reply");
    if (!destination_from_authority(incoming_target(&connection->request), true,
                                    &connection->tunnel, &cause))
        return refuse(connection, 400, cause.text);
    if (!judge_host(connection->grant, &connection->tunnel, &cause))
        return refuse(connection, 403, cause.text);
    return send_text(connection, "HTTP/1.1 200 Connection established\r\n\r\n") &&
           greet(connection);
}

static bool relay_request(struct connection *connection)
{
    struct reply reply = {.head = BUF_INIT(REPLY_MAX_HEAD),
                          .body = BUF_INIT((size_t)connection->grant->config->max_body_bytes)};
    struct error cause;
    int refusal =
        judge_request(connection->grant, &connection->request, connection->ssl, &reply, &cause);
    bool sent = refusal ? refuse(connection, refusal, cause.text)
                        : send_text(connection, buf_text(&reply.head)) &&
                              send_bytes(connection, buf_text(&reply.body), reply.body.length);

    buf_free(&reply.head);
    buf_free(&reply.body);
    return sent && http_should_keep_alive(&connection->request.parser);
}

void connection_serve(struct grant *grant, int fd)
{
    struct connection connection = {.grant = grant, .fd = fd};
    const struct timeval patience = {.tv_sec = grant->config->timeout_seconds};

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    incoming_init(&connection.request, (size_t)grant->config->max_body_bytes);
    for (bool open = greet(&connection); open && read_request(&connection);)
        open = connection.request.parser.method == HTTP_CONNECT ? open_tunnel(&connection)
                                                                : relay_request(&connection);
    if (connection.ssl)
        SSL_shutdown(connection.ssl);
    SSL_free(connection.ssl);
    incoming_free(&connection.request);
}
