#include "harness/malformed/messages.h"

#include "common/clock.h"
#include "common/placeholders.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"

#include <poll.h>
#include <string.h>

#define MAX_MESSAGES 64
#define MESSAGE_LIMIT (16 * MIB)
/* Many of these messages rightly get no answer, so the wait for one is short. */
#define HTTP_WAIT_MS 2000
#define MAX_ANSWER_BYTES (4 * KIB)

const struct field messages_fields[] = {
    {"messages", FIELD_TEXTS, NULL, true},
    {"repeat", FIELD_OBJECT},
    {"wire", FIELD_BOOLEAN},
    {0},
};

size_t messages_count(const struct check *check)
{
    return json_array_size(json_object_get(check->json, "messages"));
}

const char *messages_text(const struct check *check, size_t index)
{
    return json_string_value(json_array_get(json_object_get(check->json, "messages"), index));
}

/* A repeat is [text, times]. Gives its length, or 0 if it is none or too long. */
static size_t repeat_length(const json_t *repeat)
{
    size_t length = json_string_length(json_array_get(repeat, 0));
    json_int_t times = json_integer_value(json_array_get(repeat, 1));
    bool fits = length > 0 && times > 0 && (size_t)times <= MESSAGE_LIMIT / length;

    return json_array_size(repeat) == 2 && fits ? length * (size_t)times : 0;
}

struct measure {
    const json_t *repeats;
    size_t length;
};

static const char *measure_repeat(void *context, const char *name)
{
    struct measure *measure = context;

    measure->length += repeat_length(json_object_get(measure->repeats, name));
    return NULL;
}

bool messages_load(struct check *check, struct jsonfile *file, struct error *error)
{
    json_t *repeats = json_object_get(check->json, "repeat");
    const char *name;
    json_t *repeat;

    if (messages_count(check) == 0 || messages_count(check) > MAX_MESSAGES)
        return jsonfile_fail(file, "/messages", error, "must hold 1 to %d messages", MAX_MESSAGES);
    json_object_foreach (repeats, name, repeat) {
        if (repeat_length(repeat) == 0)
            return jsonfile_fail(file, "/repeat", error,
                                 "\"%s\" must be [text, times], at most 16 MiB in all", name);
    }
    for (size_t i = 0; i < messages_count(check); i++) {
        struct measure measure = {repeats};

        free(placeholders_fill(messages_text(check, i), measure_repeat, &measure));
        if (measure.length > MESSAGE_LIMIT)
            return jsonfile_fail(file, "/messages", error, "message %zu is over 16 MiB", i);
    }
    /* Whatever the file says, these may crash a target. Raw HTTP would pass the guard on tools. */
    check->needs |= NEED_DISRUPTION;
    if (json_is_true(json_object_get(check->json, "wire")))
        check->needs |= NEED_HTTP | NEED_LAB;
    return true;
}

void messages_explain(const struct check *check, struct buf *out)
{
    buf_append_text(out, "Messages, with ' for \"\n");
    for (size_t i = 0; i < messages_count(check); i++) {
        char *line = text_printable(messages_text(check, i));

        buf_printf(out, "  %s\n", line);
        free(line);
    }
}

struct filler {
    struct scan *scan;
    const json_t *repeats;
    const json_t *sound; /* a well-formed message with the same method */
    struct buf value;
};

static const char *first_name(const struct scan *scan, enum client_list which, const char *key)
{
    if (which == LIST_TOOLS && scan->deployment && scan->deployment->tools.count > 0)
        return scan->deployment->tools.items[0];
    return json_get_text_or(json_array_get(scan->lists[which].items, 0), key, "absent");
}

static void append_http_head(struct filler *filler)
{
    const char *authority = strstr(filler->scan->url, "://") + strlen("://");
    int length = (int)strcspn(authority, "/");
    struct strlist headers = {0};

    buf_printf(&filler->value, "POST %s HTTP/1.1\r\nHost: %.*s\r\n",
               authority[length] ? authority + length : "/", length, authority);
    client_compose_headers(filler->scan->client, filler->sound, &headers, NULL);
    for (size_t i = 0; i < headers.count; i++)
        buf_printf(&filler->value, "%s\r\n", headers.items[i]);
    strlist_free(&headers);
}

static const char *fill(void *context, const char *name)
{
    struct filler *filler = context;
    struct buf *value = &filler->value;
    const json_t *repeat = json_object_get(filler->repeats, name);
    const json_t *meta = json_at(filler->sound, "/params/_meta");
    const char *uri = first_name(filler->scan, LIST_TEMPLATES, "uriTemplate");

    buf_reset(value);
    if (repeat) {
        for (json_int_t i = json_integer_value(json_array_get(repeat, 1)); i > 0; i--)
            buf_append_text(value, json_string_value(json_array_get(repeat, 0)));
    } else if (text_equal(name, "id")) {
        json_append_to(value, json_object_get(filler->sound, "id"), JSON_ENCODE_ANY);
    } else if (text_equal(name, "meta")) {
        buf_append_text(value, meta ? "\"_meta\":" : "\"_meta\":{}");
        if (meta)
            json_append_to(value, meta, JSON_COMPACT);
    } else if (text_equal(name, "tool")) {
        json_t *tool = json_text(first_name(filler->scan, LIST_TOOLS, "name"));

        json_append_to(value, tool, JSON_ENCODE_ANY);
        json_decref(tool);
    } else if (text_equal(name, "uri")) {
        buf_append(value, uri, strcspn(uri, "{\"\\\n"));
    } else if (text_equal(name, "not_utf8")) {
        /* A stray byte, an overlong slash, an encoded surrogate and a sequence cut short. */
        buf_append_text(value, "\xff\xc0\xaf\xed\xa0\x80\xe2\x82");
    } else if (text_equal(name, "head") && filler->scan->url) {
        append_http_head(filler);
    } else {
        return NULL;
    }
    return buf_text(value);
}

/* The one that a message names, so that the headers match and the body gets read. */
static char *method_of(const char *text)
{
    const char *start = strstr(text, "'method':'");

    if (!start)
        return xstrdup("tools/list");
    start += strlen("'method':'");
    return xstrndup(start, strspn(start, "abcdefghijklmnopqrstuvwxyzL/"));
}

static bool await_socket(curl_socket_t socket, short events, int64_t deadline)
{
    return poll(&(struct pollfd){socket, events}, 1, clock_until(deadline)) > 0;
}

/* libcurl only connects, so the bytes go out as they are, over TLS too. */
static void send_on_the_wire(struct scan *scan, const char *bytes)
{
    struct http_request request = {.url = scan->url, .timeout_ms = scan->options->call_timeout_ms};
    struct http_transfer transfer;
    curl_socket_t socket;
    size_t left = strlen(bytes), moved = 0;

    if (http_transfer_open(&transfer, NULL, &request, NULL) &&
        curl_easy_setopt(transfer.curl, CURLOPT_CONNECT_ONLY, 1L) == CURLE_OK &&
        curl_easy_perform(transfer.curl) == CURLE_OK &&
        curl_easy_getinfo(transfer.curl, CURLINFO_ACTIVESOCKET, &socket) == CURLE_OK) {
        int64_t deadline = clock_ms() + HTTP_WAIT_MS;
        char answer[MAX_ANSWER_BYTES];

        for (; left > 0 && await_socket(socket, POLLOUT, deadline); left -= moved, bytes += moved) {
            CURLcode code = curl_easy_send(transfer.curl, bytes, left, &moved);

            if (code != CURLE_OK && code != CURLE_AGAIN)
                break;
        }
        if (await_socket(socket, POLLIN, deadline))
            curl_easy_recv(transfer.curl, answer, sizeof(answer), &moved);
    }
    http_transfer_close(&transfer);
}

/* NULL for a message that goes on the wire. */
static struct call *send_message(struct scan *scan, const struct check *check, size_t index)
{
    const char *written = messages_text(check, index);
    char *method = method_of(written);
    json_t *params = json_object();

    json_set_text(params, "name", first_name(scan, LIST_TOOLS, "name"));

    json_t *sound = client_compose(scan->client, method, json_copy(params));
    struct filler filler = {scan, json_object_get(check->json, "repeat"), sound, BUF_UNBOUNDED};
    char *quoted = text_replace(written, "'", "\"");
    char *text = placeholders_fill(quoted, fill, &filler);
    struct call *call = NULL;

    if (json_is_true(json_object_get(check->json, "wire")))
        send_on_the_wire(scan, text);
    else
        call = client_send(scan->client, method, json_incref(params),
                           &(struct call_options){.id = json_object_get(sound, "id"), .raw = text});
    free(text);
    free(quoted);
    buf_free(&filler.value);
    json_decref(sound);
    json_decref(params);
    free(method);
    return call;
}

void messages_send(struct scan *scan, const struct check *check, size_t first, size_t count)
{
    struct call *calls[MAX_MESSAGES];

    for (size_t i = 0; i < count; i++)
        calls[i] = send_message(scan, check, first + i);
    /* Over stdio there is no need: the request that follows is read after them. */
    for (int64_t deadline = clock_ms() + HTTP_WAIT_MS;
         scan->url && client_pending(scan->client) > 0 && clock_until(deadline) > 0;)
        client_pump(scan->client, clock_until(deadline));
    for (size_t i = 0; i < count; i++) {
        if (calls[i])
            call_free(calls[i]);
    }
}
