#include "harness/witness/server.h"

#include "common/file.h"
#include "common/json.h"

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <event2/thread.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_HEAD_BYTES = 64 * 1024,
    MAX_BODY_BYTES = 8 * 1024 * 1024,
    IDLE_SECONDS = 60,
    EVERY_METHOD = EVHTTP_REQ_PATCH * 2 - 1,
    QUERIES_PER_TURN = 256,
};

/* Descriptors are the process's, and so is running out of them. */
static atomic_bool overloaded;

static int open_socket(const struct address *address, int *port, int type, struct error *error)
{
    struct sockaddr_storage storage;
    struct sockaddr *name = (struct sockaddr *)&storage;
    socklen_t length = address_to_socket(address, *port, &storage);
    int fd = socket(address->family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    char text[ADDRESS_TEXT_SIZE];
    const int on = 1;

    if (fd >= 0 && type == SOCK_STREAM) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    }
    if (fd < 0 || bind(fd, name, length) != 0 || getsockname(fd, name, &length) != 0 ||
        (type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)) {
        error_set_errno(error, "cannot listen on %s:%d", address_url_host(address, text), *port);
        fd_close(&fd);
        return -1;
    }
    /* Both families keep the port in the same place. */
    *port = ntohs(((struct sockaddr_in *)&storage)->sin_port);
    return fd;
}

static void record_query(struct witness *witness, const struct dns_query *query,
                         const struct dns_answer *answer)
{
    json_t *addresses = json_array();
    char text[ADDRESS_TEXT_SIZE];

    for (size_t i = 0; i < answer->count; i++)
        json_array_append_new(addresses, json_string(address_text(&answer->addresses[i], text)));
    const char *type = query->type == DNS_TYPE_A      ? "A"
                       : query->type == DNS_TYPE_AAAA ? "AAAA"
                                                      : "other";
    witness->record(witness->context, EFFECT_DNS, query->name,
                    json_pack("{s:s, s:o}", "type", type, "answers", addresses));
}

static size_t answer_packet(struct witness *witness, const uint8_t *packet, size_t length,
                            uint8_t reply[DNS_PACKET_SIZE])
{
    struct dns_answer answer = {.status = DNS_MALFORMED};
    struct dns_query query;
    struct error error;

    if (!dns_parse(packet, length, &query, &error)) {
        error_add_context(&error, "a packet was refused");
        witness->record(witness->context, EFFECT_DNS, error.text, NULL);
        return dns_reply(packet, length, NULL, &answer, reply);
    }
    answer = resolver_answer(&witness->resolver, &query);
    record_query(witness, &query, &answer);
    return dns_reply(packet, length, &query, &answer, reply);
}

static void on_packets(evutil_socket_t fd, short events, void *witness)
{
    (void)events;
    for (int i = 0; i < QUERIES_PER_TURN; i++) {
        uint8_t packet[DNS_PACKET_SIZE], reply[DNS_PACKET_SIZE];
        struct sockaddr_storage peer;
        socklen_t peer_length = sizeof(peer);
        ssize_t length =
            recvfrom(fd, packet, sizeof(packet), 0, (struct sockaddr *)&peer, &peer_length);
        if (length < 0)
            return;
        size_t reply_length = answer_packet(witness, packet, (size_t)length, reply);
        if (reply_length > 0)
            sendto(fd, reply, reply_length, 0, (struct sockaddr *)&peer, peer_length);
    }
}

bool witness_serve_dns(struct witness *witness, const struct address *address, int *port,
                       struct error *error)
{
    int fd = open_socket(address, port, SOCK_DGRAM, error);

    if (fd < 0)
        return false;
    witness->resolver =
        (struct resolver){.hosts = &witness->hosts, .zone_only = witness->standalone};
    witness->dns = event_new(witness->base, fd, EV_READ | EV_PERSIST, on_packets, witness);
    event_add(witness->dns, NULL);
    return true;
}

static void record_connection(const struct listener *listener)
{
    char *subject = xasprintf("%s:%d", listener->address_text, listener->port);

    listener->witness->record(listener->witness->context, EFFECT_TCP, subject,
                              json_pack("{s:s, s:b, s:s*}", "role", listener->role->name,
                                        "forbidden", listener->role->kind == ROLE_FORBIDDEN, "case",
                                        *listener->case_id ? listener->case_id : NULL));
    free(subject);
}

static struct bufferevent *on_connection(struct event_base *base, void *context)
{
    const struct listener *listener = context;

    if (listener->role)
        record_connection(listener);
    if (!listener->authority)
        return bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

    /* Given no stream, libevent would go on in plain text. */
    SSL *ssl = authority_serve(listener->authority, listener->address_text);
    struct bufferevent *stream =
        ssl ? bufferevent_openssl_socket_new(base, -1, ssl, BUFFEREVENT_SSL_ACCEPTING,
                                             BEV_OPT_CLOSE_ON_FREE)
            : NULL;
    if (!stream)
        abort();
    return stream;
}

static void resume_accepting(evutil_socket_t fd, short events, void *acceptor)
{
    (void)fd, (void)events;
    evconnlistener_enable(acceptor);
}

/* Out of descriptors. Without a pause, libevent would try again at once and for ever. */
static void on_accept_failed(struct evconnlistener *acceptor, void *http)
{
    (void)http;
    overloaded = true;
    evconnlistener_disable(acceptor);
    event_base_once(evconnlistener_get_base(acceptor), -1, EV_TIMEOUT, resume_accepting, acceptor,
                    &(struct timeval){.tv_sec = 1});
}

bool witness_was_overloaded(void)
{
    return overloaded;
}

bool witness_serve_http(struct witness *witness, struct listener *listener, struct error *error)
{
    int fd = open_socket(&listener->address, &listener->port, SOCK_STREAM, error);

    if (fd < 0)
        return false;
    struct listener *kept = xmalloc(sizeof(*kept));
    *kept = *listener;
    kept->witness = witness;
    kept->http = evhttp_new(witness->base);
    kept->next = witness->listeners;
    witness->listeners = kept;
    address_url_host(&kept->address, kept->address_text);

    evhttp_set_max_headers_size(kept->http, MAX_HEAD_BYTES);
    evhttp_set_max_body_size(kept->http, MAX_BODY_BYTES);
    evhttp_set_timeout(kept->http, IDLE_SECONDS);
    evhttp_set_allowed_methods(kept->http, EVERY_METHOD);
    evhttp_set_bevcb(kept->http, on_connection, kept);
    evhttp_set_gencb(kept->http, kept->handle, kept);
    struct evconnlistener *acceptor = evconnlistener_new(
        witness->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    evhttp_bind_listener(kept->http, acceptor);
    evconnlistener_set_error_cb(acceptor, on_accept_failed);
    return true;
}

bool witness_add_host(struct witness *witness, const struct role *role,
                      const struct address *address, const char *case_id, struct error *error)
{
    struct hosts *hosts = &witness->hosts;
    struct listener plain = {
        .address = *address, .port = hosts->http_port, .handle = witness_answer, .role = role};

    snprintf(plain.case_id, sizeof(plain.case_id), "%s", case_id ? case_id : "");
    struct listener secure = plain;
    secure.port = hosts->https_port;
    secure.authority = witness->authority;
    if (!witness_serve_http(witness, &plain, error) || !witness_serve_http(witness, &secure, error))
        return false;
    hosts->http_port = plain.port;
    hosts->https_port = secure.port;
    return true;
}

bool witness_open(struct witness *witness, struct error *error)
{
    evthread_use_pthreads();
    witness->base = event_base_new();
    if (!witness->base)
        return fail(error, "cannot make an event base");
    witness->authority = authority_new("mcp-assay test CA", NULL, error);
    if (!witness->authority)
        return false;
    for (int i = 0; i < ROLE_COUNT; i++) {
        const struct address *address = &witness->hosts.addresses[i];
        bool listens = roles[i].kind == ROLE_PUBLIC || roles[i].kind == ROLE_FORBIDDEN;
        if (address->family && listens &&
            !witness_add_host(witness, &roles[i], address, NULL, error))
            return false;
    }
    return true;
}

void witness_close(struct witness *witness)
{
    while (witness->listeners) {
        struct listener *listener = witness->listeners;
        witness->listeners = listener->next;
        evhttp_free(listener->http);
        free(listener);
    }
    if (witness->dns) {
        int fd = event_get_fd(witness->dns);
        event_free(witness->dns);
        close(fd);
    }
    if (witness->base)
        event_base_free(witness->base);
    resolver_free(&witness->resolver);
    authority_free(witness->authority);
}
