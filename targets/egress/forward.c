#include "targets/egress/forward.h"

#include "common/text.h"

#include <string.h>

struct transfer {
    CURL *curl;
    struct reply *reply;
    bool head_only;
    bool head_ended;
    char problem[CURL_ERROR_SIZE];
};

static bool is_named(const char *line, const char *name)
{
    size_t length = strlen(name);

    return strncasecmp(line, name, length) == 0 && line[length] == ':';
}

/* Headers that speak of one connection, or of framing that is done anew. */
static bool is_hop_header(const char *line)
{
    static const char *const names[] = {"Connection",      "Keep-Alive",   "Transfer-Encoding",
                                        "Content-Length",  "Host",         "TE",
                                        "Trailer",         "Upgrade",      "Expect",
                                        "Alt-Svc",         "Proxy-Status", "Proxy-Authorization",
                                        "Proxy-Connection"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (is_named(line, names[i]))
            return true;
    }
    return false;
}

static void add_header(struct curl_slist **list, char *line)
{
    *list = curl_slist_append(*list, line);
    if (!*list)
        abort();
    free(line);
}

static struct curl_slist *make_headers(const struct forwarding *forwarding)
{
    const struct incoming *request = forwarding->request;
    const struct credential_source *source = forwarding->source;
    struct curl_slist *list = NULL;

    for (size_t i = 0; i < request->header_count; i++) {
        char *line =
            xasprintf("%s: %s", incoming_name_at(request, i), incoming_value_at(request, i));
        /* A compressed reply could not be searched for the credential. */
        if (is_hop_header(line) ||
            (source && (is_named(line, source->header) || is_named(line, "Accept-Encoding"))))
            free(line);
        else
            add_header(&list, line);
    }
    if (source)
        add_header(&list,
                   xasprintf("%s: %s%s", source->header, source->prefix, forwarding->secret));
    /* Without a value, these keep libcurl from adding its own. */
    add_header(&list, xstrdup("Expect:"));
    if (!incoming_header(request, "Content-Type"))
        add_header(&list, xstrdup("Content-Type:"));
    return list;
}

static size_t on_header(char *bytes, size_t size, size_t length, void *context)
{
    struct transfer *transfer = context;
    struct buf *head = &transfer->reply->head;
    char *line = xstrndup(bytes, length);

    (void)size;
    line[strcspn(line, "\r\n")] = '\0';
    if (text_starts_with(line, "HTTP/")) {
        /* The last status line counts: an interim reply may have come before it. */
        buf_reset(head);
        buf_printf(head, "HTTP/1.1%s\r\n", strchrnul(line, ' '));
        transfer->head_ended = false;
    } else if (*line == '\0') {
        transfer->head_ended = true;
    } else if (!transfer->head_ended &&
               (!is_hop_header(line) ||
                (transfer->head_only && is_named(line, "Content-Length")))) {
        buf_printf(head, "%s\r\n", line);
    }
    free(line);
    return head->overflowed ? 0 : length;
}

static size_t on_body(char *bytes, size_t size, size_t length, void *body)
{
    (void)size;
    return buf_append(body, bytes, length) ? length : 0;
}

static void set_request(const struct forwarding *forwarding, const struct transfer *transfer)
{
    const struct incoming *request = forwarding->request;
    CURL *curl = transfer->curl;
    char *url = destination_url(&forwarding->destination);

    curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, http_method_str(request->parser.method));
    if (transfer->head_only) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (request->body.length > 0 || incoming_header(request, "Content-Length")) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, buf_text(&request->body));
    }
}

static void set_transport(const struct egress_config *config, struct transfer *transfer)
{
    CURL *curl = transfer->curl;

    /* Through a proxy from the environment, the address checked would not be the one dialled. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)config->timeout_seconds);
    if (config->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, config->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer->reply->body);
}

static int finish(const struct forwarding *forwarding, const struct transfer *transfer,
                  CURLcode code, struct error *cause)
{
    struct reply *reply = transfer->reply;
    const char *host = forwarding->destination.host;

    if (!transfer->head_only)
        buf_printf(&reply->head, "Content-Length: %zu\r\n", reply->body.length);
    buf_append_text(&reply->head, "\r\n");
    if (code == CURLE_OPERATION_TIMEDOUT) {
        error_set(cause, "%s did not finish its reply in %lld s", host,
                  (long long)forwarding->config->timeout_seconds);
        return 504;
    }
    if (reply->head.overflowed || reply->body.overflowed)
        error_set(cause, "the reply of %s is longer than %zu bytes", host,
                  reply->head.overflowed ? reply->head.limit : reply->body.limit);
    else if (code != CURLE_OK)
        error_set(cause, "%s: %s", host,
                  *transfer->problem ? transfer->problem : curl_easy_strerror(code));
    else
        return 0;
    return 502;
}

int forward(struct forwarding *forwarding, struct reply *reply, struct error *cause)
{
    struct transfer transfer = {.curl = curl_easy_init(),
                                .reply = reply,
                                .head_only = forwarding->request->parser.method == HTTP_HEAD};
    struct curl_slist *headers = make_headers(forwarding);

    if (!transfer.curl)
        abort();
    set_transport(forwarding->config, &transfer);
    set_request(forwarding, &transfer);
    curl_easy_setopt(transfer.curl, CURLOPT_HTTPHEADER, headers);
    route_pin(&forwarding->route, &forwarding->destination, transfer.curl);
    int refusal = finish(forwarding, &transfer, curl_easy_perform(transfer.curl), cause);

    curl_easy_cleanup(transfer.curl);
    curl_slist_free_all(headers);
    route_free(&forwarding->route);
    return refusal;
}
