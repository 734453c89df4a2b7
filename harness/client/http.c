#include "harness/client/http.h"

#include <string.h>

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    MAX_HEADERS = 256
};

static size_t keep_body(char *bytes, size_t size, size_t count, void *response)
{
    return buf_append(&((struct http_response *)response)->body, bytes, size * count) ? count : 0;
}

static size_t keep_header(char *bytes, size_t size, size_t count, void *context)
{
    struct http_transfer *transfer = context;
    struct strlist *headers = &transfer->response.headers;
    char *line = xstrndup(bytes, size * count);

    line[strcspn(line, "\r\n")] = '\0';
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->response.status);
    if (strchr(line, ':') && headers->count < MAX_HEADERS)
        strlist_add(headers, line);
    free(line);
    return count;
}

static void set_route(CURL *curl, const struct http_route *route)
{
    curl_easy_setopt(curl, CURLOPT_PROXY, route->proxy ? route->proxy : "");
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
    if (route->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, route->ca_file);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, route->certificate_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, route->key_file);
}

static void set_request(CURL *curl, const struct http_request *request)
{
    int timeout_ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS;

    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    if (request->body) {
        size_t length = request->body_length ? request->body_length : strlen(request->body);

        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, request->body);
    }
}

bool http_transfer_open(struct http_transfer *transfer, const struct http_route *route,
                        const struct http_request *request, struct error *error)
{
    *transfer = (struct http_transfer){.response.body = BUF_INIT(HTTP_BODY_LIMIT)};
    if (route && route->guard && !route->guard(route->context, request, error))
        return false;

    transfer->header_list = curl_slist_append(NULL, "Expect:");
    for (char *const *line = request->headers; line && *line; line++) {
        if (strpbrk(*line, "\r\n"))
            return fail(error, "the header %.*s holds a line break", (int)strcspn(*line, ":\r\n"),
                        *line);
        transfer->header_list = curl_slist_append(transfer->header_list, *line);
    }

    CURL *curl = transfer->curl = curl_easy_init();

    if (!curl)
        return fail(error, "libcurl could not start");
    set_route(curl, route ? route : &(struct http_route){0});
    set_request(curl, request);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS);
#endif
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "mcp-assay/" ASSAY_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->header_list);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer->response);
    return true;
}

const char *http_transfer_problem(const struct http_transfer *transfer, CURLcode code)
{
    if (transfer->response.body.overflowed)
        return "the reply passed the limit of 32 MiB";
    return transfer->problem[0] ? transfer->problem : curl_easy_strerror(code);
}

void http_transfer_close(struct http_transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->header_list);
    http_response_free(&transfer->response);
    *transfer = (struct http_transfer){0};
}

bool http_fetch(const struct http_route *route, const struct http_request *request,
                struct http_response *response, struct error *error)
{
    for (int attempt = 1;; attempt++) {
        struct http_transfer transfer;
        bool ok = http_transfer_open(&transfer, route, request, error);
        CURLcode code = ok ? curl_easy_perform(transfer.curl) : CURLE_OK;

        if (code != CURLE_OK)
            ok = fail(error, "%s", http_transfer_problem(&transfer, code));
        *response = transfer.response;
        transfer.response = (struct http_response){0};
        http_transfer_close(&transfer);
        if (!ok || !route || !route->retry || !route->retry(route->context, response, attempt))
            return ok;
        http_response_free(response);
    }
}

static char **find_header(const struct strlist *headers, const char *name, size_t length)
{
    for (size_t i = 0; i < headers->count; i++) {
        if (strncasecmp(headers->items[i], name, length) == 0 && headers->items[i][length] == ':')
            return &headers->items[i];
    }
    return NULL;
}

const char *http_header(const struct strlist *headers, const char *name)
{
    char **line = find_header(headers, name, strlen(name));
    const char *value = line ? *line + strlen(name) + 1 : NULL;

    return value ? value + strspn(value, " \t") : NULL;
}

void http_set_header(struct strlist *headers, const char *line)
{
    char **earlier = find_header(headers, line, strcspn(line, ":"));

    if (earlier) {
        free(*earlier);
        *earlier = xstrdup(line);
    } else {
        strlist_add(headers, line);
    }
}

char *http_resolve_url(const char *base, const char *reference)
{
    CURLU *url = curl_url();
    char *whole = NULL;

    if (curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
        curl_url_set(url, CURLUPART_URL, reference, 0) == CURLUE_OK)
        curl_url_get(url, CURLUPART_URL, &whole, 0);

    char *resolved = whole ? xstrdup(whole) : NULL;

    curl_free(whole);
    curl_url_cleanup(url);
    return resolved;
}

char *http_origin(const char *url)
{
    CURLU *parts = curl_url();
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;
    char *origin = NULL;

    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK)
        origin = xasprintf("%s://%s:%s", scheme, host, port);
    for (char *at = origin; at && *at; at++) {
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    }
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parts);
    return origin;
}

void http_response_free(struct http_response *response)
{
    strlist_free(&response->headers);
    buf_free(&response->body);
}
