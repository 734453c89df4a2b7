#include "targets/gateway/http/connection.h"

#include "common/file.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <string.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_TURN = 64,
    EVICTION_SEARCH = 256
};

static int refuse_passphrase(char *buffer, int size, int writing, void *context)
{
    (void)buffer, (void)size, (void)writing, (void)context;
    return -1;
}

SSL_CTX *server_tls(const char *certificate_file, const char *key_file, struct error *error)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());

    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(tls, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                              SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb(tls, refuse_passphrase);
    if (SSL_CTX_use_certificate_chain_file(tls, certificate_file) != 1)
        error_set(error, "%s: cannot be read as a PEM certificate", certificate_file);
    else if (SSL_CTX_use_PrivateKey_file(tls, key_file, SSL_FILETYPE_PEM) != 1 ||
             SSL_CTX_check_private_key(tls) != 1)
        error_set(error, "%s: is not the unencrypted PEM key of that certificate", key_file);
    else
        return tls;
    ERR_clear_error();
    SSL_CTX_free(tls);
    return NULL;
}

/* So that whoever holds connections open cannot lock others out. Those that never got a request
 * past the door go first. */
static bool evict(struct server *server)
{
    struct connection *connection = TAILQ_FIRST(&server->connections);
    struct connection *victim = NULL;

    for (size_t i = 0; connection && i < EVICTION_SEARCH; i++) {
        struct connection *next = TAILQ_NEXT(connection, in_server);

        if (!connection->served) {
            victim = connection;
            break;
        }
        if (!victim && connection->state == CONNECTION_IDLE && connection->unsent.length == 0)
            victim = connection;
        TAILQ_REMOVE(&server->connections, connection, in_server);
        TAILQ_INSERT_TAIL(&server->connections, connection, in_server);
        connection = next;
    }
    if (victim)
        connection_close(victim);
    return victim != NULL;
}

static void on_acceptable(evutil_socket_t listening, short what, void *context)
{
    struct server *server = context;

    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int socket = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (socket < 0) {
            server->paused = (errno == EMFILE || errno == ENFILE) && !evict(server);
            if (server->paused)
                event_del(server->accepting);
            return;
        }
        if (server->count < server->options.max_connections || evict(server))
            connection_open(server, socket);
        else
            close(socket);
    }
}

static bool bind_socket(struct server *server, struct error *error)
{
    const struct server_options *options = &server->options;
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *address;
    char port[8];
    int on = 1;

    snprintf(port, sizeof(port), "%d", options->port);
    if (getaddrinfo(options->address, port, &hints, &address) != 0)
        return fail(error, "%s is not an address", options->address);
    server->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    bool ok = (server->socket >= 0 &&
               setsockopt(server->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
               setsockopt(server->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0 &&
               bind(server->socket, address->ai_addr, address->ai_addrlen) == 0) ||
              fail_errno(error, "cannot listen on %s port %s", options->address, port);

    freeaddrinfo(address);
    return ok;
}

struct server *server_bind(struct event_base *base, const struct server_options *options,
                           struct error *error)
{
    struct server *server = xmalloc(sizeof(*server));

    *server = (struct server){.options = *options, .base = base, .socket = -1};
    TAILQ_INIT(&server->connections);
    if (options->certificate_file)
        server->tls = server_tls(options->certificate_file, options->key_file, error);
    if ((options->certificate_file && !server->tls) || !bind_socket(server, error)) {
        server_free(server);
        return NULL;
    }
    server->accepting =
        event_new(base, server->socket, EV_READ | EV_PERSIST, on_acceptable, server);
    return server;
}

bool server_listen(struct server *server, struct error *error)
{
    return listen(server->socket, SOMAXCONN) == 0 ||
           fail_errno(error, "cannot listen on port %d", server_port(server));
}

void server_accept(struct server *server)
{
    server->paused = false;
    event_add(server->accepting, NULL);
}

int server_port(const struct server *server)
{
    struct sockaddr_in6 address = {0}; /* both families keep the port in the same place */
    socklen_t size = sizeof(address);

    getsockname(server->socket, (struct sockaddr *)&address, &size);
    return ntohs(address.sin6_port);
}

size_t server_connections(const struct server *server)
{
    return server->count;
}

void server_tick(struct server *server, int64_t now)
{
    for (struct connection *at = TAILQ_FIRST(&server->connections), *next; at; at = next) {
        next = TAILQ_NEXT(at, in_server);
        connection_tick(at, now);
    }
    if (server->paused && !server->draining)
        server_accept(server);
}

void server_drain(struct server *server)
{
    server->draining = true;
    if (server->accepting)
        event_free(server->accepting);
    server->accepting = NULL;
    fd_close(&server->socket);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    server_drain(server);
    while (!TAILQ_EMPTY(&server->connections))
        connection_close(TAILQ_FIRST(&server->connections));
    SSL_CTX_free(server->tls);
    free(server);
}
