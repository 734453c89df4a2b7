/* The HTTP/1.1 server. A short request costs one read and one write.
 *
 * No function here calls a handler or frees a connection before it returns. A connection must not
 * be used after its response has ended, or after `gone` was called. */
#ifndef TARGETS_GATEWAY_HTTP_SERVER_H
#define TARGETS_GATEWAY_HTTP_SERVER_H

#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"
#include "targets/http/parser.h"

struct server;
struct connection;

struct server_options {
    const char *address;
    int port;
    const char *certificate_file, *key_file; /* NULL for plain HTTP */
    size_t max_connections;
    size_t max_body;
    size_t max_unsent;
    int64_t request_ms;
    void *context;
    /* Either handler may respond. After a response to the head, the body is discarded. */
    void (*on_head)(void *context, struct connection *connection, const struct incoming *request);
    void (*on_body)(void *context, struct connection *connection, const struct incoming *request);
    /* Must respond. */
    void (*on_malformed)(void *context, struct connection *connection, int status,
                         const char *cause);
};

SSL_CTX *server_tls(const char *certificate_file, const char *key_file, struct error *error);

/* Binding, listening and accepting are separate steps, so that a client that sees the port open
 * finds the token file written, and waits until the upstreams are up. */
struct server *server_bind(struct event_base *base, const struct server_options *options,
                           struct error *error);
bool server_listen(struct server *server, struct error *error);
void server_accept(struct server *server);
int server_port(const struct server *server);
size_t server_connections(const struct server *server);

/* Closes the connections that are past their time. */
void server_tick(struct server *server, int64_t now);

/* Accepts no more, and closes each connection once it is idle. */
void server_drain(struct server *server);
void server_free(struct server *server);

/* Adds a header to the next response. A value with a control character is left out. */
void connection_header(struct connection *connection, const char *name, const char *value);
void connection_respond(struct connection *connection, int status, const char *type,
                        const char *body, size_t length);

/* Sends one server-sent event, or a comment if `data` is NULL, starting the stream if need be. */
void connection_send_event(struct connection *connection, const char *data, size_t length);
void connection_end_stream(struct connection *connection);

/* `gone` is called if the connection closes before its response has ended. */
void connection_watch(struct connection *connection, void (*gone)(void *context), void *context);

#endif
