/* HTTP for providers: retries, and errors that say what went wrong and hold no key. */
#include "common/clock.h"
#include "common/text.h"
#include "targets/executor/remote/provider.h"

#include <string.h>

#define ATTEMPTS 4
#define FIRST_BACKOFF_MS 200
#define MAX_BACKOFF_MS 10000
#define POLL_MS 100
#define CONNECT_MS 10000
#define API_MS 60000
#define TRANSFER_MS 300000
#define MAX_QUOTED 300

struct transfer {
    struct box *box;
    const struct guest_request *request;
    const char *url;
    const struct strlist *headers;
    bool to_guest;
};

bool box_fail(const struct box *box, struct error *error, const char *what, const char *words)
{
    const struct strlist *secrets = &box->remote->secrets;
    char *text = xstrdup(words);

    for (size_t i = 0; i < secrets->count; i++) {
        char *cleaned = text_replace(text, secrets->items[i], "[redacted]");

        free(text);
        text = cleaned;
    }

    char *shortened = text_shorten(text, MAX_QUOTED), *printable = text_printable(shortened);

    error_set(error, "%s %s%s%s", box->remote->provider->title, what, *text ? ": " : "", printable);
    free(printable);
    free(shortened);
    free(text);
    return false;
}

static const char *meaning_of(long status, const char *words, bool to_guest)
{
    if (status == 402 || strcasestr(words, "quota") || strcasestr(words, "limit reached"))
        return "is out of quota";
    if (status == 401 || status == 403)
        return "refused the credentials";
    if (status == 429)
        return "is limiting the rate";
    if (status == 410 || (to_guest && (status == 404 || status == 502)))
        return "says that the sandbox vanished";
    return "refused the request";
}

static bool explain_status(const struct transfer *transfer, const struct buf *body,
                           struct error *error)
{
    static const char *const places[] = {"/message", "/error/message", "/error",
                                         "/detail",  "/fault_message", "/error/code"};
    json_t *reply = json_loadb(buf_text(body), body->length, 0, NULL);
    const char *words = NULL;

    for (size_t i = 0; !words && i < COUNT_OF(places); i++)
        words = json_string_value(json_at(reply, places[i]));
    words = words ? words : buf_text(body);

    long status = transfer->box->status;
    char *what = xasprintf("%s (HTTP %ld)", meaning_of(status, words, transfer->to_guest), status);

    box_fail(transfer->box, error, what, words);
    free(what);
    json_decref(reply);
    return false;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *reply)
{
    (void)size;
    return buf_append(reply, bytes, count) ? count : 0;
}

static int on_progress(void *box, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct box *)box)->cancelled;
}

static void set_route(CURL *curl, const struct transfer *transfer)
{
    const struct remote *remote = transfer->box->remote;
    int64_t command_ms = transfer->request->command_ms;
    const char *ca_file = json_get_text(remote->settings, "caFile");

    curl_easy_setopt(curl, CURLOPT_URL, transfer->url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->request->method);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "assay-toolserver/" ASSAY_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROXY, json_get_text_or(remote->settings, "proxy", ""));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     (long)(command_ms           ? command_ms
                            : transfer->to_guest ? TRANSFER_MS
                                                 : API_MS));
    /* libcurl itself sends a request again if a reused connection closes with no answer. */
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT,
                     (long)text_equal(transfer->request->method, "POST"));
    if (ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
    if (transfer->to_guest) {
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer->box);
        return;
    }
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, transfer->box->api_socket);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, json_get_text(remote->settings, "certificateFile"));
    curl_easy_setopt(curl, CURLOPT_SSLKEY, json_get_text(remote->settings, "keyFile"));
    if (remote->signing) {
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, remote->signing);
        curl_easy_setopt(curl, CURLOPT_USERPWD, remote->signing_keys);
    }
}

/* Gives the form, if the body is sent as one. */
static curl_mime *set_body(CURL *curl, const struct buf *body, const char *type)
{
    if (type) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, buf_text(body));
        return NULL;
    }

    curl_mime *form = curl_mime_init(curl);
    curl_mimepart *part = curl_mime_addpart(form);

    curl_mime_name(part, "file");
    curl_mime_filename(part, BOX_ARCHIVE);
    curl_mime_data(part, buf_text(body), body->length);
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, form);
    return form;
}

static CURLcode send_once(const struct transfer *transfer, struct buf *reply)
{
    const struct guest_request *request = transfer->request;
    struct box *box = transfer->box;
    struct buf json = BUF_UNBOUNDED;
    const char *type = request->json ? "application/json" : request->type;
    char *type_header = xasprintf("Content-Type: %s", type ? type : "");
    /* Not for the control API: libcurl would sign the header that this takes away. */
    struct curl_slist *headers = transfer->to_guest ? curl_slist_append(NULL, "Expect:") : NULL;
    curl_mime *form = NULL;

    for (size_t i = 0; i < transfer->headers->count; i++)
        headers = curl_slist_append(headers, transfer->headers->items[i]);
    if (request->header)
        headers = curl_slist_append(headers, request->header);
    if (type)
        headers = curl_slist_append(headers, type_header);
    if (request->json)
        json_append_to(&json, request->json, JSON_COMPACT);
    if (request->json || request->body)
        form = set_body(box->curl, request->json ? &json : request->body, type);
    set_route(box->curl, transfer);
    curl_easy_setopt(box->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(box->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(box->curl, CURLOPT_WRITEDATA, reply);

    CURLcode code = curl_easy_perform(box->curl);
    curl_off_t sent_after = 0;

    curl_easy_getinfo(box->curl, CURLINFO_RESPONSE_CODE, &box->status);
    curl_easy_getinfo(box->curl, CURLINFO_PRETRANSFER_TIME_T, &sent_after);
    box->timed_out =
        code == CURLE_OPERATION_TIMEDOUT && (sent_after > 0 || request->command_ms < CONNECT_MS);
    curl_slist_free_all(headers);
    curl_mime_free(form);
    free(type_header);
    buf_free(&json);
    return code;
}

/* A POST is repeated only if it was turned away, and a command not even then. */
static bool may_repeat(const struct transfer *transfer, CURLcode code)
{
    long status = transfer->box->status;

    if (transfer->request->command_ms || transfer->box->cancelled || code == CURLE_WRITE_ERROR)
        return false;
    return status == 429 || status == 503 || code == CURLE_COULDNT_CONNECT ||
           (!text_equal(transfer->request->method, "POST") && (code != CURLE_OK || status >= 500));
}

static void back_off(struct box *box, int attempt)
{
    curl_off_t seconds = 0;

    curl_easy_getinfo(box->curl, CURLINFO_RETRY_AFTER, &seconds);

    int64_t wait = seconds <= 0                      ? FIRST_BACKOFF_MS << attempt
                   : seconds < MAX_BACKOFF_MS / 1000 ? seconds * 1000
                                                     : MAX_BACKOFF_MS;

    for (int64_t until = clock_ms() + wait; clock_until(until) > 0 && box_pause(box, NULL);)
        continue;
}

static bool send_request(const struct transfer *transfer, struct buf *reply, struct error *error)
{
    struct box *box = transfer->box;
    CURLcode code;

    for (int attempt = 0;; attempt++) {
        buf_reset(reply);
        curl_easy_reset(box->curl);
        code = send_once(transfer, reply);
        if (attempt + 1 == ATTEMPTS || !may_repeat(transfer, code))
            break;
        back_off(box, attempt);
    }
    json_decref(transfer->request->json);
    if (box->status >= 300)
        return explain_status(transfer, reply, error);
    if (reply->overflowed)
        return box_fail(box, error, "sent more than is allowed", "");
    return code == CURLE_OK ||
           box_fail(box, error,
                    code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST
                        ? "cannot be reached"
                        : "ended the stream early",
                    curl_easy_strerror(code));
}

json_t *box_api(struct box *box, const char *method, json_t *body, struct error *error,
                const char *path, ...)
{
    struct buf reply = BUF_INIT(16 * MIB);
    va_list arguments;

    va_start(arguments, path);
    char *filled = xvasprintf(path, arguments);
    va_end(arguments);

    char *url = xasprintf("%s%s", box->remote->url, filled);
    const struct transfer transfer = {box, &(struct guest_request){method, .json = body}, url,
                                      &box->remote->headers};
    bool ok = send_request(&transfer, &reply, error) ||
              (text_equal(method, "DELETE") && (box->status == 404 || box->status == 410));
    json_t *document = ok ? json_loadb(buf_text(&reply), reply.length, 0, NULL) : NULL;

    buf_free(&reply);
    free(url);
    free(filled);
    return ok && !document ? json_object() : document;
}

bool box_succeeded(json_t *reply)
{
    bool came = reply != NULL;

    json_decref(reply);
    return came;
}

bool box_request(struct box *box, const struct guest_request *request, struct error *error)
{
    struct buf unused = BUF_INIT(MIB);
    char *url = xasprintf("%s%s", box->guest_url, request->path);
    bool ok = send_request(&(struct transfer){box, request, url, &box->guest_headers, true},
                           request->reply ? request->reply : &unused, error);

    buf_free(&unused);
    free(url);
    return ok;
}

bool box_pause(struct box *box, struct error *error)
{
    clock_sleep_ms(POLL_MS);
    return !box->cancelled || fail(error, "the call has ended");
}

const char *box_token(const struct box *box, const json_t *reply, const char *pointer,
                      struct error *error)
{
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._:=+-";
    const char *text = json_string_value(json_at(reply, pointer));

    if (text && *text && *text != '.' && !text[strspn(text, allowed)])
        return text;
    if (reply)
        box_fail(box, error, "sent no usable value at", pointer);
    return NULL;
}

bool url_is_private(const char *url)
{
    CURLU *parsed = curl_url();
    char *host = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);

    bool loopback =
        text_equal(host, "127.0.0.1") || text_equal(host, "localhost") || text_equal(host, "[::1]");
    bool private = host && text_starts_with(url, loopback ? "http" : "https://");

    curl_free(host);
    curl_url_cleanup(parsed);
    return private;
}
