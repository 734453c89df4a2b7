#include "targets/agent/serve.h"

#include <sys/socket.h>

#include <arpa/inet.h>
#include <err.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <linux/vm_sockets.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "targets/agent/session.h"

enum {
    MAX_BODY = 256 << 20,
    MAX_HEADERS = 64 << 10,
    HTTP_CONFLICT = 409
};

/* A POST /run in progress. */
struct exchange {
    struct event_base *base;
    struct evhttp_request *request;
    struct bufferevent *host_end;
    struct session *session;
    struct event *finished;
};

static void break_loop(void *base)
{
    event_base_loopbreak(base);
}

int serve_stream(struct event_base *base, int fd)
{
    evutil_make_socket_nonblocking(fd);
    struct session *session = session_new(bufferevent_socket_new(base, fd, 0),
                                          (struct session_hooks){NULL, break_loop, base});

    if (!session)
        errx(EXIT_FAILURE, "out of memory");
    event_base_dispatch(base);
    session_free(session);
    return EXIT_SUCCESS;
}

int serve_vsock(struct event_base *base, unsigned port)
{
    struct sockaddr_vm address = {
        .svm_family = AF_VSOCK, .svm_cid = VMADDR_CID_ANY, .svm_port = port};
    int listener = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0)
        err(EXIT_FAILURE, "listen on vsock port %u", port);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        err(EXIT_FAILURE, "accept");
    close(listener);
    return serve_stream(base, fd);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    struct exchange *exchange = context;

    (void)fd, (void)what;
    evhttp_add_header(evhttp_request_get_output_headers(exchange->request), "Content-Type",
                      "application/octet-stream");
    evhttp_send_reply(exchange->request, HTTP_OK, "OK", bufferevent_get_input(exchange->host_end));
    session_free(exchange->session);
    bufferevent_free(exchange->host_end);
    exchange->request = NULL;
}

static void finish_exchange(void *context)
{
    event_active(((struct exchange *)context)->finished, 0, 0);
}

/* Without a whole RUN frame nothing would ever end the exchange. */
static bool holds_command(struct evbuffer *body)
{
    const uint8_t *data = evbuffer_pullup(body, -1);
    size_t length = evbuffer_get_length(body);
    struct frame frame;
    ssize_t used;

    for (size_t at = 0; at < length && (used = frame_parse(data + at, length - at, &frame)) > 0;
         at += (size_t)used)
        if (frame.type == FRAME_RUN)
            return true;
    return false;
}

static void start_exchange(struct exchange *exchange, struct evhttp_request *request)
{
    struct bufferevent *ends[2];

    if (bufferevent_pair_new(exchange->base, 0, ends) != 0)
        errx(EXIT_FAILURE, "out of memory");
    exchange->request = request;
    exchange->host_end = ends[0];
    exchange->session =
        session_new(ends[1], (struct session_hooks){finish_exchange, finish_exchange, exchange});
    if (!exchange->session)
        errx(EXIT_FAILURE, "out of memory");
    bufferevent_enable(exchange->host_end, EV_READ | EV_WRITE);
    bufferevent_write_buffer(exchange->host_end, evhttp_request_get_input_buffer(request));
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct exchange *exchange = context;

    if (strcmp(evhttp_request_get_uri(request), "/run") != 0)
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    else if (exchange->request)
        evhttp_send_reply(request, HTTP_CONFLICT, "A command is running", NULL);
    else if (!holds_command(evhttp_request_get_input_buffer(request)))
        evhttp_send_reply(request, HTTP_BADREQUEST, "No RUN frame", NULL);
    else
        start_exchange(exchange, request);
}

static struct evconnlistener *listen_on(struct event_base *base, const char *address, unsigned port)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};

    if (inet_pton(AF_INET, address, &place.sin_addr) != 1)
        errx(EXIT_FAILURE, "--bind takes an IPv4 address");
    struct evconnlistener *listener =
        evconnlistener_new_bind(base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
                                (struct sockaddr *)&place, sizeof place);
    if (!listener)
        err(EXIT_FAILURE, "listen on %s port %u", address, port);
    return listener;
}

int serve_http(struct event_base *base, const char *address, unsigned port)
{
    struct exchange exchange = {.base = base};
    struct evhttp *server = evhttp_new(base);

    exchange.finished = event_new(base, -1, 0, on_finished, &exchange);
    if (!server || !exchange.finished)
        errx(EXIT_FAILURE, "out of memory");
    evhttp_bind_listener(server, listen_on(base, address, port));
    evhttp_set_max_body_size(server, MAX_BODY);
    evhttp_set_max_headers_size(server, MAX_HEADERS);
    evhttp_set_gencb(server, on_request, &exchange);
    return event_base_dispatch(base) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
