/* Streamable HTTP, and HTTP+SSE, which differs in that every reply comes on one stream. */
#include "common/clock.h"
#include "common/mcp/sse.h"
#include "common/text.h"
#include "harness/client/internal.h"
#include "harness/client/message.h"

#include <limits.h>
#include <string.h>

enum {
    TELL_TIMEOUT_MS = 5000,
    LINGER_MS = 200,
    MAX_RESUMES = 20,
    MAX_POSTS = 2000
};

enum post_purpose {
    POST_CALL,
    POST_TELL,
    POST_LISTEN,
    POST_REPLY_STREAM,
};

/* One HTTP request in flight. */
struct post {
    struct http_transfer transfer;
    enum post_purpose purpose;
    struct exchange *exchange; /* NULL once nobody waits for it */
    int64_t drop_at;
    char *session_id; /* the one it was sent with */
    struct sse_reader sse;
    struct strlist events; /* type, data, type, data: libcurl forbids new requests in a callback */
    bool done;
    CURLcode code;
    LIST_ENTRY(post) link;
};

static bool is_event_stream(const struct http_response *response)
{
    const char *type = http_header(&response->headers, "Content-Type");

    return response->status == 200 && type && strncasecmp(type, "text/event-stream", 17) == 0;
}

static void keep_event(void *context, const char *type, const char *data, size_t length)
{
    struct post *post = context;

    strlist_add(&post->events, type);
    strlist_add_owned(&post->events, xstrndup(data, length));
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct post *post = context;
    struct http_response *response = &post->transfer.response;
    bool fits = is_event_stream(response) ? sse_reader_feed(&post->sse, bytes, size * count)
                                          : buf_append(&response->body, bytes, size * count);

    return fits ? count : 0;
}

static void drop(struct client *client, struct post *post)
{
    curl_multi_remove_handle(client->multi, post->transfer.curl);
    http_transfer_close(&post->transfer);
    LIST_REMOVE(post, link);
    sse_reader_free(&post->sse);
    strlist_free(&post->events);
    free(post->session_id);
    free(post);
}

/* The request's own headers are laid over those that go with `message`. */
static struct post *start(struct client *client, enum post_purpose purpose, const json_t *message,
                          struct http_request request, struct error *error)
{
    struct post *post = xcalloc(1, sizeof(*post));
    struct strlist headers = {0};
    bool ok = client_compose_headers(client, message, &headers, error);

    if (!request.body)
        http_set_header(&headers, "Content-Type:");
    for (char *const *line = request.headers; line && *line; line++)
        http_set_header(&headers, *line);
    request.headers = headers.items;
    if (!request.url)
        request.url = client->sse_endpoint ? client->sse_endpoint : client->options.url;
    if (!client->multi)
        client->multi = curl_multi_init();

    LIST_INSERT_HEAD(&client->posts, post, link);
    post->purpose = purpose;
    post->session_id = client->session_id ? xstrdup(client->session_id) : NULL;
    sse_reader_init(&post->sse, CLIENT_MESSAGE_LIMIT, keep_event, post);
    ok = ok && http_transfer_open(&post->transfer, &client->options.route, &request, error);
    strlist_free(&headers);
    if (!ok) {
        drop(client, post);
        return NULL;
    }
    curl_easy_setopt(post->transfer.curl, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(post->transfer.curl, CURLOPT_WRITEDATA, post);
    curl_easy_setopt(post->transfer.curl, CURLOPT_PRIVATE, post);
    curl_multi_add_handle(client->multi, post->transfer.curl);
    return post;
}

static void detach(struct client *client, struct exchange *exchange)
{
    (void)client;
    if (exchange->post) {
        /* A stream that ends soon after its answer leaves a connection that can be used again. */
        exchange->post->drop_at = clock_ms() + (exchange->call.reply ? LINGER_MS : 0);
        exchange->post->exchange = NULL;
        exchange->post = NULL;
    }
}

static void send_call(struct client *client, struct exchange *exchange)
{
    struct http_request request = {.url = exchange->url, .timeout_ms = INT_MAX};
    struct strlist headers = {0};
    struct error error;

    detach(client, exchange);
    strlist_extend(&headers, exchange->headers.items);
    if (exchange->resume_after) {
        strlist_addf(&headers, "Last-Event-ID: %s", exchange->resume_after);
    } else {
        request.body = buf_text(&exchange->body);
        request.body_length = exchange->body.length;
    }
    request.headers = headers.items;
    exchange->attempts++;
    exchange->post = start(client, POST_CALL, exchange->message, request, &error);
    strlist_free(&headers);
    if (!exchange->post) {
        exchange_fail(exchange, CALL_BROKEN, "%s", error.text);
        return;
    }
    exchange->post->exchange = exchange;
    /* Time spent on pacing is not the target's. */
    exchange->deadline = clock_ms() + exchange->timeout_ms;
}

static size_t count_telling(const struct client *client)
{
    const struct post *post;
    size_t count = 0;

    LIST_FOREACH (post, &client->posts, link)
        count += post->purpose == POST_TELL && post->transfer.response.status == 0;
    return count;
}

bool http_is_telling(const struct client *client)
{
    return count_telling(client) > 0;
}

static void tell(struct client *client, const json_t *message)
{
    char *body = json_compact(message);

    if (count_telling(client) < MAX_POSTS)
        start(client, POST_TELL, message,
              (struct http_request){.body = body, .timeout_ms = TELL_TIMEOUT_MS}, NULL);
    free(body);
}

bool http_listen(struct client *client, bool carries_replies, struct error *error)
{
    char accept[] = "Accept: text/event-stream";

    return start(client, carries_replies ? POST_REPLY_STREAM : POST_LISTEN, NULL,
                 (struct http_request){.headers = (char *[]){accept, NULL}, .timeout_ms = INT_MAX},
                 error);
}

void http_end_session(struct client *client)
{
    start(client, POST_TELL, NULL,
          (struct http_request){.method = "DELETE", .timeout_ms = TELL_TIMEOUT_MS}, NULL);
    while (http_is_telling(client) && !client->problem)
        client->transport->pump(client, CLIENT_TICK_MS);
}

static void take_endpoint(struct client *client, const char *reference)
{
    char *endpoint = http_resolve_url(client->options.url, reference);
    char *theirs = endpoint ? http_origin(endpoint) : NULL;
    char *ours = http_origin(client->options.url);

    if (text_equal(theirs, ours)) {
        client->sse_endpoint = endpoint;
    } else {
        client_break(client, "the stream named an endpoint on another origin");
        free(endpoint);
    }
    free(ours);
    free(theirs);
}

static void deliver_events(struct client *client, struct post *post)
{
    for (size_t i = 0; i < post->events.count; i += 2) {
        const char *type = post->events.items[i];
        const char *data = post->events.items[i + 1];

        if (strcmp(type, "message") == 0 && (post->exchange || post->purpose != POST_CALL))
            client_receive(client, data, strlen(data), post->exchange);
        else if (strcmp(type, "endpoint") == 0 && post->purpose == POST_REPLY_STREAM &&
                 !client->sse_endpoint)
            take_endpoint(client, data);
    }
    strlist_free(&post->events);
}

static bool refresh_credential(struct client *client)
{
    struct strlist unused = {0};
    bool refreshed = client->options.authorize &&
                     client->options.authorize(client->options.context, true, &unused, NULL);

    strlist_free(&unused);
    return refreshed;
}

/* True if the call will go out again. One that sets its own headers wants the first answer. */
static bool try_again(struct client *client, struct post *post, struct exchange *exchange)
{
    const struct http_route *route = &client->options.route;
    const struct http_response *response = &post->transfer.response;
    bool ordinary = exchange->headers.count == 0 && !exchange->url;
    int64_t delay = 0;

    if (response->status == 401 && ordinary && !exchange->refreshed && refresh_credential(client)) {
        exchange->refreshed = true;
    } else if (response->status == 404 && ordinary && post->session_id && !client->shaking_hands &&
               !exchange->session_renewed) {
        exchange->session_renewed = true;
        client->session_lost |= text_equal(post->session_id, client->session_id);
    } else if (is_event_stream(response) && post->sse.last_id.length > 0 &&
               exchange->attempts < MAX_RESUMES) {
        free(exchange->resume_after);
        exchange->resume_after = buf_take(&post->sse.last_id);
        delay = post->sse.retry_ms > 0 ? post->sse.retry_ms : 0;
    } else if (!route->retry || !route->retry(route->context, response, exchange->attempts)) {
        return false;
    } else {
        exchange->deadline = clock_ms() + exchange->timeout_ms;
    }
    exchange->resend_at = clock_ms() + delay;
    return true;
}

static void conclude_call(struct client *client, struct post *post, struct exchange *exchange)
{
    const struct buf *body = &post->transfer.response.body;
    long status = post->transfer.response.status;

    detach(client, exchange);
    if (post->sse.overflowed || body->overflowed) {
        exchange_fail(exchange, CALL_OVERSIZED, "the reply passed the limit of 32 MiB");
        return;
    }
    if (status == 0) {
        exchange_fail(exchange, CALL_BROKEN, "%s",
                      http_transfer_problem(&post->transfer, post->code));
        return;
    }

    json_t *parsed = message_parse(buf_text(body), body->length);
    json_t *reply = json_is_array(parsed) ? json_array_get(parsed, 0) : parsed;
    bool is_answer = message_kind_of(reply) == MESSAGE_RESPONSE;
    bool comes_on_stream = client->sse_endpoint && status / 100 == 2 && !is_answer;

    if (comes_on_stream || try_again(client, post, exchange)) {
        exchange->call.http_status = status;
    } else if (is_answer) {
        exchange_answer(exchange, json_incref(reply), body->data, body->length);
    } else {
        buf_append(&exchange->call.raw, body->data, body->length);
        exchange_fail(exchange, CALL_REJECTED, "HTTP %ld%s", status,
                      status / 100 == 2 ? " with no answer in it" : "");
    }
    json_decref(parsed);
}

static void conclude(struct client *client, struct post *post)
{
    client->port_closed = post->code == CURLE_COULDNT_CONNECT;
    if (post->exchange) {
        conclude_call(client, post, post->exchange);
    } else if (post->purpose == POST_REPLY_STREAM) {
        char *problem =
            xasprintf("the event stream ended (HTTP %ld)", post->transfer.response.status);

        client_break(client, problem);
        free(problem);
    }
}

/* False once the post can be dropped. */
static bool attend(struct client *client, struct post *post)
{
    const struct http_response *response = &post->transfer.response;

    client->reached |= response->status != 0;
    if (post->exchange && (post->done || post->events.count > 0)) {
        struct call *call = &post->exchange->call;

        call->http_status = response->status;
        strlist_free(&call->http_headers);
        strlist_extend(&call->http_headers, response->headers.items);
    }
    deliver_events(client, post);
    if (post->done)
        conclude(client, post);
    return !post->done && (!post->drop_at || clock_ms() < post->drop_at);
}

static void pump(struct client *client, int timeout_ms)
{
    int count;

    if (!client->multi)
        client->multi = curl_multi_init();
    curl_multi_poll(client->multi, NULL, 0, timeout_ms, NULL);
    curl_multi_perform(client->multi, &count);
    for (const CURLMsg *news; (news = curl_multi_info_read(client->multi, &count));) {
        struct post *post = NULL;

        curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, (char **)&post);
        post->done = true;
        post->code = news->data.result;
    }
    for (struct post *post = LIST_FIRST(&client->posts), *next; post; post = next) {
        bool wanted = attend(client, post);

        next = LIST_NEXT(post, link);
        if (!wanted)
            drop(client, post);
    }
}

static void close_http(struct client *client)
{
    for (struct post *post = LIST_FIRST(&client->posts), *next; post; post = next) {
        next = LIST_NEXT(post, link);
        drop(client, post);
    }
    curl_multi_cleanup(client->multi);
    free(client->sse_endpoint);
}

const struct transport http_transport = {send_call, tell, detach, pump, close_http};
