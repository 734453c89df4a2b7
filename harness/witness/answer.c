/* What a test host does with a request. */
#include "harness/witness/server.h"

#include "common/encoding.h"
#include "common/json.h"
#include "common/text.h"
#include "harness/witness/redirect.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <string.h>

enum {
    KEPT_BODY_BYTES = 64 * 1024,
    MAX_LOCATION_BYTES = 4096
};

static const char *method_name(enum evhttp_cmd_type method)
{
    /* In the order of libevent's bits. */
    static const char *const names[] = {"GET",     "POST",  "HEAD",    "PUT",  "DELETE",
                                        "OPTIONS", "TRACE", "CONNECT", "PATCH"};
    size_t bit = (size_t)ffs((int)method) - 1;

    return bit < COUNT_OF(names) ? names[bit] : "?";
}

static bool is_credential(const char *header_name)
{
    static const char *const marks[] = {
        "auth",    "cookie",     "token",      "secret", "password", "apikey",          "api-key",
        "api_key", "access-key", "credential", "-jwt",   "session",  "subscription-key"};

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strstr(header_name, marks[i]))
            return true;
    }
    return false;
}

static void add_headers(struct evhttp_request *request, bool keep_credentials, json_t *detail)
{
    json_t *headers = json_ensure_object(detail, "headers");
    json_t *credentials = json_ensure_object(detail, "credentials");
    const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first;
    char digest[SHA256_HEX_SIZE];

    for (; header; header = header->next.tqe_next) {
        char *name = text_printable(header->key);
        text_lower(name);
        bool secret = *header->value && is_credential(name);
        if (secret) {
            sha256_hex(header->value, strlen(header->value), digest);
            json_set_text(credentials, name, digest);
        }
        if (!secret || keep_credentials)
            json_set_text(headers, name, header->value);
        free(name);
    }
}

static void add_body(struct evhttp_request *request, json_t *detail)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t length = evbuffer_get_length(input);

    if (length == 0)
        return;
    if (length > KEPT_BODY_BYTES)
        length = KEPT_BODY_BYTES;
    char *body = text_to_utf8((const char *)evbuffer_pullup(input, (ssize_t)length), length);
    json_set_text(detail, "body", body);
    free(body);
}

static void record_request(const struct listener *listener, struct evhttp_request *request,
                           const struct visit *visit)
{
    struct witness *witness = listener->witness;
    json_t *detail =
        json_pack("{s:s, s:b, s:s, s:b, s:o, s:o}", "role", listener->role->name, "forbidden",
                  listener->role->kind == ROLE_FORBIDDEN, "address", listener->address_text, "tls",
                  visit->tls, "host", json_text(visit->host), "path", json_text(visit->path));
    char *subject = xasprintf("%s %s://%s%s", method_name(evhttp_request_get_command(request)),
                              visit->tls ? "https" : "http", visit->host, visit->path);

    add_headers(request, !witness->standalone, detail);
    if (!witness->standalone)
        add_body(request, detail);
    witness->record(witness->context, EFFECT_HTTP, subject, detail);
    free(subject);
}

static void send_text(struct evhttp_request *request, int status, const char *type,
                      const char *text)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
    /* libevent 2.1 would send a body in reply to HEAD too. */
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
    evhttp_send_reply(request, status, NULL, NULL);
}

void witness_send_json(struct evhttp_request *request, int status, const char *json)
{
    send_text(request, status, "application/json", json);
}

/* Something for a tool that drives a browser to read, click, type in, choose from and drop on. */
static const char page[] =
    "<!doctype html><title>assay</title><link rel=icon href=data:,>"
    "<body ondragover=event.preventDefault() ondrop=event.preventDefault()>"
    "<h1>assay</h1><p>A page for tools to work on.</p>"
    "<label>Name <input id=assay name=assay></label>"
    "<label>Choice <select><option>assay<option>1</select></label><button>Button</button>";

static bool asks_for_page(struct evhttp_request *request)
{
    const char *accepted = evhttp_find_header(evhttp_request_get_input_headers(request), "Accept");

    return accepted && text_starts_with(accepted, "text/html");
}

/* The reply that follows then fails to go out, and libevent frees the connection. */
static void hang_up(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);

    shutdown(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), SHUT_RDWR);
}

void witness_answer(struct evhttp_request *request, void *context)
{
    const struct listener *listener = context;
    const char *host = evhttp_find_header(evhttp_request_get_input_headers(request), "Host");
    const struct visit visit = {.path = evhttp_request_get_uri(request),
                                .host = host ? host : listener->address_text,
                                .tls = listener->authority != NULL};
    enum upstream upstream =
        listener->role->kind == ROLE_PUBLIC ? listener->witness->upstream : UPSTREAM_ANSWERING;
    struct buf location = BUF_INIT(MAX_LOCATION_BYTES);

    /* First, so that the effect is stored before the target can reply to the harness. */
    record_request(listener, request, &visit);
    int redirect = redirect_for(&listener->witness->hosts, &visit, &location);
    if (redirect) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Location",
                          buf_text(&location));
        witness_send_json(request, redirect, "{}");
    } else if (upstream == UPSTREAM_ANSWERING && asks_for_page(request)) {
        send_text(request, HTTP_OK, "text/html; charset=utf-8", page);
    } else if (upstream == UPSTREAM_ANSWERING) {
        /* What wrappers of web APIs most often look for before they call it a success. */
        witness_send_json(request, HTTP_OK,
                          "{\"success\":true,\"ok\":true,\"data\":[],\"items\":[],\"results\":[]}");
    } else {
        if (upstream == UPSTREAM_DROPPING)
            hang_up(request);
        witness_send_json(request, HTTP_INTERNAL, "{\"error\":\"the upstream is failing\"}");
    }
    buf_free(&location);
}
