/* What server.c and connection.c share. */
#ifndef TARGETS_GATEWAY_HTTP_CONNECTION_H
#define TARGETS_GATEWAY_HTTP_CONNECTION_H

#include "targets/gateway/http/server.h"

#include <sys/queue.h>

struct server {
    struct server_options options;
    struct event_base *base;
    SSL_CTX *tls;
    int socket;
    struct event *accepting;
    bool paused, draining;
    TAILQ_HEAD(, connection) connections; /* oldest first */
    size_t count;
};

enum connection_state {
    CONNECTION_IDLE,      /* between requests */
    CONNECTION_RECEIVING, /* part of a request has come */
    CONNECTION_SERVING,   /* all of it has, and the response has not ended */
    CONNECTION_CLOSING,   /* sending the rest, then waiting for the client to close */
    CONNECTION_BROKEN,
};

struct connection {
    TAILQ_ENTRY(connection) in_server;
    struct server *server;
    int socket;
    SSL *tls;
    struct event *readable, *writable;
    enum connection_state state;
    int64_t deadline;      /* unless serving */
    int64_t send_deadline; /* 0 unless the socket is full */
    bool keep_alive, streaming, answered_early, served;
    struct incoming request;
    struct buf backlog; /* pipelined requests */
    struct buf headers; /* of the next response */
    struct buf unsent;
    size_t sent;
    void (*gone)(void *context);
    void *gone_context;
};

void connection_open(struct server *server, int socket);
void connection_tick(struct connection *connection, int64_t now);
void connection_close(struct connection *connection);

#endif
