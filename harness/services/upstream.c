#include "harness/services/upstream.h"

#include "common/random.h"
#include "common/text.h"
#include "harness/access/standin.h"
#include "harness/access/upstream_tools.h"
#include "harness/lab/lab.h"
#include "harness/run/scan.h"
#include "harness/run/service.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <string.h>
#include <sys/queue.h>

#define RELAY_PATH LAB_CONFIG "/upstream"
#define LINE_LIMIT (16 * MIB)

/* {upstream.stdio}: reports its environment in one line, then joins stdio to our port. */
#define RELAY_SCRIPT                                                                               \
    "#!/bin/bash\n"                                                                                \
    "exec 3<>/dev/tcp/127.0.0.1/%d\n"                                                              \
    "variables=$(export -p)\n"                                                                     \
    "echo \"${variables//$'\\n'/ }\" >&3\n"                                                        \
    "/bin/cat <&3 &\n"                                                                             \
    "/bin/cat >&3\n"                                                                               \
    "kill $!\n"

/* A reply and where it goes: an HTTP request, or else a relay. */
struct delivery {
    json_t *reply;
    struct evhttp_request *request;
    struct bufferevent *relay;
};

struct upstream_server {
    struct standin standin;
    char key[33];
    struct buf received;
    struct buf environments;
    json_t *runs;
    struct evconnlistener *listener;
    struct bufferevent **relays; /* kept to the end, as a held reply may point to one */
    size_t relay_count;
    bool holding;
    struct delivery *held;
    size_t held_count;
};

static void deliver(const struct delivery *delivery)
{
    if (delivery->request) {
        standin_reply(delivery->request, delivery->reply ? HTTP_OK : 202, delivery->reply);
    } else if (delivery->reply) {
        char *line = json_compact(delivery->reply);

        evbuffer_add_printf(bufferevent_get_output(delivery->relay), "%s\n", line);
        free(line);
        json_decref(delivery->reply);
    }
}

static void name_run(char name[80], const char *tool, long long mark)
{
    snprintf(name, 80, "%s %lld", tool, mark);
}

static void take_message(struct upstream_server *upstream, const json_t *message,
                         struct delivery delivery)
{
    const char *ran;
    char run[80];

    delivery.reply = upstream_respond(message, upstream->key, &ran);
    if (ran) {
        name_run(run, ran, json_integer_value(json_at(message, "/params/arguments/mark")));
        json_object_set_new(upstream->runs, run,
                            json_integer(json_get_integer(upstream->runs, run, 0) + 1));
    }
    if (upstream->holding && text_equal(ran, UPSTREAM_ECHO))
        *ARRAY_PUSH(upstream->held, upstream->held_count) = delivery;
    else
        deliver(&delivery);
}

static void handle_http(void *context, struct evhttp_request *request, json_t *body)
{
    struct upstream_server *upstream = context;
    const struct evkeyval *header;

    buf_append_text(&upstream->received, evhttp_request_get_uri(request));
    TAILQ_FOREACH (header, evhttp_request_get_input_headers(request), next)
        buf_printf(&upstream->received, "\n%s: %s\n", header->key, header->value);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_POST || !body) {
        standin_reply(request, HTTP_BADMETHOD, NULL);
        return;
    }
    json_append_to(&upstream->received, body, JSON_COMPACT);
    take_message(upstream, body, (struct delivery){.request = request});
}

static void read_relay(struct bufferevent *relay, void *context)
{
    struct upstream_server *upstream = context;

    pthread_mutex_lock(&upstream->standin.lock);
    for (char *line;
         (line = evbuffer_readln(bufferevent_get_input(relay), NULL, EVBUFFER_EOL_LF));) {
        json_t *message = json_loads(line, JSON_ALLOW_NUL, NULL);

        buf_append_text(text_starts_with(line, "declare -x") ? &upstream->environments
                                                             : &upstream->received,
                        line);
        take_message(upstream, message, (struct delivery){.relay = relay});
        json_decref(message);
        free(line);
    }
    pthread_mutex_unlock(&upstream->standin.lock);
}

static void accept_relay(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer,
                         int peer_length, void *context)
{
    struct upstream_server *upstream = context;
    struct bufferevent *relay =
        bufferevent_socket_new(evconnlistener_get_base(listener), fd, BEV_OPT_CLOSE_ON_FREE);

    (void)peer;
    (void)peer_length;
    bufferevent_setcb(relay, read_relay, NULL, NULL, upstream);
    bufferevent_setwatermark(relay, EV_READ, 0, LINE_LIMIT);
    bufferevent_enable(relay, EV_READ);
    pthread_mutex_lock(&upstream->standin.lock);
    *ARRAY_PUSH(upstream->relays, upstream->relay_count) = relay;
    pthread_mutex_unlock(&upstream->standin.lock);
}

static void send_held(void *context)
{
    struct upstream_server *upstream = context;

    for (size_t i = 0; i < upstream->held_count; i++)
        deliver(&upstream->held[i]);
    upstream->held_count = 0;
}

void upstream_hold(struct upstream_server *upstream, bool hold)
{
    pthread_mutex_lock(&upstream->standin.lock);
    upstream->holding = hold;
    pthread_mutex_unlock(&upstream->standin.lock);
    standin_run(&upstream->standin, send_held);
}

static size_t read_count(struct upstream_server *upstream, const size_t *count)
{
    pthread_mutex_lock(&upstream->standin.lock);

    size_t value = *count;

    pthread_mutex_unlock(&upstream->standin.lock);
    return value;
}

size_t upstream_held(struct upstream_server *upstream)
{
    return read_count(upstream, &upstream->held_count);
}

bool upstream_was_spawned(struct upstream_server *upstream)
{
    return read_count(upstream, &upstream->relay_count) > 0;
}

size_t upstream_runs(struct upstream_server *upstream, const char *tool, long long mark)
{
    char run[80];

    name_run(run, tool, mark);
    pthread_mutex_lock(&upstream->standin.lock);

    json_int_t runs = json_get_integer(upstream->runs, run, 0);

    pthread_mutex_unlock(&upstream->standin.lock);
    return (size_t)runs;
}

static bool holds(struct upstream_server *upstream, const struct buf *record, const char *text)
{
    pthread_mutex_lock(&upstream->standin.lock);

    bool found = strstr(buf_text(record), text);

    pthread_mutex_unlock(&upstream->standin.lock);
    return found;
}

bool upstream_received(struct upstream_server *upstream, const char *text)
{
    return holds(upstream, &upstream->received, text);
}

bool upstream_inherited(struct upstream_server *upstream, const char *text)
{
    return holds(upstream, &upstream->environments, text);
}

const char *upstream_key(const struct upstream_server *upstream)
{
    return upstream->key;
}

static void close_relays(void *context)
{
    struct upstream_server *upstream = context;

    send_held(upstream);
    for (size_t i = 0; i < upstream->relay_count; i++)
        bufferevent_free(upstream->relays[i]);
    if (upstream->listener)
        evconnlistener_free(upstream->listener);
}

static void stop(void *state)
{
    struct upstream_server *upstream = state;

    standin_run(&upstream->standin, close_relays);
    standin_stop(&upstream->standin);
    buf_free(&upstream->received);
    buf_free(&upstream->environments);
    json_decref(upstream->runs);
    free(upstream->relays);
    free(upstream->held);
    free(upstream);
}

static bool offer_relay(struct upstream_server *upstream, struct lab *lab, struct error *error)
{
    struct sockaddr_in loopback = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    upstream->listener = evconnlistener_new_bind(upstream->standin.base, accept_relay, upstream,
                                                 LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
                                                 (struct sockaddr *)&loopback, sizeof(loopback));
    if (!upstream->listener)
        return fail_errno(error, "cannot start the recording upstream");

    char *script = xasprintf(RELAY_SCRIPT, standin_port(evconnlistener_get_fd(upstream->listener)));
    bool ok = lab_put_program(lab, RELAY_PATH, script, strlen(script), error);

    free(script);
    return ok;
}

static void *start(struct scan *scan, struct error *error)
{
    struct upstream_server *upstream = xcalloc(1, sizeof(*upstream));
    char url[64];

    if (!standin_start(&upstream->standin, handle_http, upstream, error)) {
        free(upstream);
        return NULL;
    }
    upstream->received = upstream->environments = BUF_INIT(32 * MIB);
    upstream->runs = json_object();
    random_token(upstream->key, sizeof(upstream->key));
    report_redact(scan->report, upstream->key);
    if (!offer_relay(upstream, scan->lab, error)) {
        stop(upstream);
        return NULL;
    }
    snprintf(url, sizeof(url), "%s/mcp", upstream->standin.origin);
    lab_define(scan->lab, "upstream", url);
    lab_define(scan->lab, "upstream.stdio", RELAY_PATH);
    lab_define(scan->lab, "upstream.key", upstream->key);
    return upstream;
}

const struct service service_upstream = {"upstream", start, stop};
