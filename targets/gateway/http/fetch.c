#include "targets/gateway/http/fetch.h"

#include "common/buf.h"
#include "targets/gateway/wire.h"

#include <ctype.h>
#include <string.h>
#include <sys/queue.h>

enum {
    CONNECT_TIMEOUT_MS = 10000,
    MAX_DOCUMENT = 1 << 20
};

struct fetcher {
    struct event_base *base;
    CURLM *multi;
    struct event *timer;
    LIST_HEAD(, fetch) fetches;
};

struct fetch {
    LIST_ENTRY(fetch) in_fetcher;
    struct fetcher *fetcher;
    CURL *easy;
    struct curl_slist *headers;
    struct fetch_options options;
    char *session_id;
};

struct gathering {
    struct buf body;
    void *context;
    void (*done)(void *context, const json_t *document, const char *failure);
};

void fetch_cancel(struct fetch *fetch)
{
    LIST_REMOVE(fetch, in_fetcher);
    curl_multi_remove_handle(fetch->fetcher->multi, fetch->easy);
    curl_easy_cleanup(fetch->easy);
    curl_slist_free_all(fetch->headers);
    free(fetch->session_id);
    free(fetch);
}

static void conclude(struct fetch *fetch, const char *failure)
{
    if (fetch->options.on_done)
        fetch->options.on_done(fetch->options.context, fetch, failure);
    fetch_cancel(fetch);
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
    struct fetcher *fetcher = context;
    int ready = (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0);
    int count;

    curl_multi_socket_action(fetcher->multi, fd < 0 ? CURL_SOCKET_TIMEOUT : fd, ready, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(fetcher->multi, &count));) {
        CURLcode code = message->data.result;
        char *fetch;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &fetch);
        conclude((struct fetch *)fetch, code == CURLE_OK ? NULL : curl_easy_strerror(code));
    }
}

static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *context, void *watching)
{
    struct fetcher *fetcher = context;
    int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);

    (void)easy;
    if (watching)
        event_free(watching);
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    watching = event_new(fetcher->base, fd, (short)(what | EV_PERSIST), on_event, fetcher);
    curl_multi_assign(fetcher->multi, fd, watching);
    return event_add(watching, NULL);
}

static int set_timer(CURLM *multi, long milliseconds, void *context)
{
    struct fetcher *fetcher = context;
    struct timeval delay = {milliseconds / 1000, milliseconds % 1000 * 1000};

    (void)multi;
    return milliseconds < 0 ? evtimer_del(fetcher->timer) : evtimer_add(fetcher->timer, &delay);
}

struct fetcher *fetcher_new(struct event_base *base)
{
    struct fetcher *fetcher = xcalloc(1, sizeof(*fetcher));

    fetcher->base = base;
    fetcher->timer = evtimer_new(base, on_event, fetcher);
    return fetcher;
}

/* Put off until it is needed: a gateway with only stdio upstreams never pays for it. */
static CURLM *multi_of(struct fetcher *fetcher)
{
    if (!fetcher->multi) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        fetcher->multi = curl_multi_init();
        curl_multi_setopt(fetcher->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
        curl_multi_setopt(fetcher->multi, CURLMOPT_SOCKETDATA, fetcher);
        curl_multi_setopt(fetcher->multi, CURLMOPT_TIMERFUNCTION, set_timer);
        curl_multi_setopt(fetcher->multi, CURLMOPT_TIMERDATA, fetcher);
    }
    return fetcher->multi;
}

bool fetcher_idle(const struct fetcher *fetcher)
{
    return LIST_EMPTY(&fetcher->fetches);
}

void fetcher_abort(struct fetcher *fetcher)
{
    while (!fetcher_idle(fetcher))
        conclude(LIST_FIRST(&fetcher->fetches), "the gateway is stopping");
}

void fetcher_free(struct fetcher *fetcher)
{
    if (fetcher->multi) {
        curl_multi_cleanup(fetcher->multi);
        curl_global_cleanup();
    }
    event_free(fetcher->timer);
    free(fetcher);
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct fetch *fetch = context;
    const struct fetch_options *options = &fetch->options;

    (void)size;
    return !options->on_data || options->on_data(options->context, fetch, bytes, count) ? count : 0;
}

static size_t on_header(char *line, size_t size, size_t count, void *context)
{
    static const char name[] = "mcp-session-id:";
    struct fetch *fetch = context;
    size_t start = sizeof(name) - 1;
    size_t end = count;

    (void)size;
    if (count < start || strncasecmp(line, name, start) != 0)
        return count;
    while (start < end && isspace((unsigned char)line[start]))
        start++;
    while (start < end && isspace((unsigned char)line[end - 1]))
        end--;
    free(fetch->session_id);
    fetch->session_id = xstrndup(line + start, end - start);
    return count;
}

static void add_headers(struct fetch *fetch, const json_t *headers)
{
    const char *name;
    json_t *value;

    json_object_foreach ((json_t *)headers, name, value) {
        const char *text = json_string_value(value);
        char *line = *text ? xasprintf("%s: %s", name, text) : xasprintf("%s;", name);

        if (header_name_valid(name) && header_value_valid(text))
            fetch->headers = curl_slist_append(fetch->headers, line);
        free(line);
    }
}

struct fetch *fetch_start(struct fetcher *fetcher, const struct fetch_options *options)
{
    CURLM *multi = multi_of(fetcher);
    struct fetch *fetch = xcalloc(1, sizeof(*fetch));
    CURL *easy = curl_easy_init();

    *fetch = (struct fetch){.fetcher = fetcher, .easy = easy, .options = *options};
    LIST_INSERT_HEAD(&fetcher->fetches, fetch, in_fetcher);
    for (size_t i = 0; i < COUNT_OF(options->headers); i++)
        add_headers(fetch, options->headers[i]);
    if (options->body) {
        fetch->headers = curl_slist_append(fetch->headers, "Content-Type: application/json");
        fetch->headers = curl_slist_append(fetch->headers, "Expect:");
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)options->body_length);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, options->body);
    }
    if (options->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(easy, CURLOPT_URL, options->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, options->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fetch->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "assay-gateway/" ASSAY_VERSION);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)options->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, fetch);
    curl_multi_add_handle(multi, easy);
    return fetch;
}

int fetch_status(const struct fetch *fetch)
{
    long status = 0;

    curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

bool fetch_is_event_stream(const struct fetch *fetch)
{
    static const char stream[] = "text/event-stream";
    char *type = NULL;

    curl_easy_getinfo(fetch->easy, CURLINFO_CONTENT_TYPE, &type);
    return type && strncasecmp(type, stream, sizeof(stream) - 1) == 0;
}

const char *fetch_session_id(const struct fetch *fetch)
{
    return fetch->session_id;
}

static bool gather(void *context, struct fetch *fetch, const char *bytes, size_t length)
{
    (void)fetch;
    return buf_append(&((struct gathering *)context)->body, bytes, length);
}

static void hand_over(void *context, struct fetch *fetch, const char *failure)
{
    struct gathering *gathering = context;
    json_t *document = NULL;
    struct error error;

    if (failure)
        error_set(&error, "%s", gathering->body.overflowed ? "the response is too large" : failure);
    else if (fetch_status(fetch) != 200)
        error_set(&error, "HTTP status %d", fetch_status(fetch));
    else
        document =
            wire_parse(buf_text(&gathering->body), gathering->body.length, WIRE_STRICT, &error);
    gathering->done(gathering->context, document, document ? NULL : error.text);
    json_decref(document);
    buf_free(&gathering->body);
    free(gathering);
}

void fetch_json(struct fetcher *fetcher, const struct fetch_options *options,
                void (*done)(void *context, const json_t *document, const char *failure))
{
    struct gathering *gathering = xmalloc(sizeof(*gathering));
    struct fetch_options gathered = *options;

    *gathering = (struct gathering){BUF_INIT(MAX_DOCUMENT), options->context, done};
    gathered.context = gathering;
    gathered.on_data = gather;
    gathered.on_done = hand_over;
    fetch_start(fetcher, &gathered);
}

char *url_part(const char *url, CURLUPart part)
{
    CURLU *parsed = curl_url();
    char *found = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, part, &found, 0);

    char *copy = found ? xstrdup(found) : NULL;

    curl_free(found);
    curl_url_cleanup(parsed);
    return copy;
}

bool header_name_valid(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    return *name != '\0';
}

bool header_value_valid(const char *value)
{
    for (; *value; value++)
        if (iscntrl((unsigned char)*value))
            return false;
    return true;
}
