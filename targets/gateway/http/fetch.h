/* Outgoing HTTP on the event loop, through libcurl. It follows no redirect and uses no proxy. */
#ifndef TARGETS_GATEWAY_HTTP_FETCH_H
#define TARGETS_GATEWAY_HTTP_FETCH_H

#include <curl/curl.h>
#include <event2/event.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct fetcher;
struct fetch;

struct fetch_options {
    const char *url;
    const char *method;       /* NULL: POST with a body, else GET */
    const json_t *headers[2]; /* objects of names and values; either may be NULL */
    const char *body;         /* JSON; copied */
    size_t body_length;
    const char *ca_file;
    int64_t timeout_ms; /* 0 for none */
    void *context;
    /* Returns false to give up. It must not start or cancel a fetch. */
    bool (*on_data)(void *context, struct fetch *fetch, const char *bytes, size_t length);
    /* `failure` is NULL if a whole response came. The fetch is freed afterwards. */
    void (*on_done)(void *context, struct fetch *fetch, const char *failure);
};

struct fetcher *fetcher_new(struct event_base *base);
bool fetcher_idle(const struct fetcher *fetcher);

/* Ends every fetch as failed. It must come before the fetcher is freed. */
void fetcher_abort(struct fetcher *fetcher);
void fetcher_free(struct fetcher *fetcher);

/* Calls nothing before it returns. Both handlers may be NULL. */
struct fetch *fetch_start(struct fetcher *fetcher, const struct fetch_options *options);
void fetch_cancel(struct fetch *fetch);
int fetch_status(const struct fetch *fetch);
bool fetch_is_event_stream(const struct fetch *fetch);
const char *fetch_session_id(const struct fetch *fetch);

/* Gathers a short response, and hands over its JSON if the status was 200. `options` has a context
 * but no handlers. The document is NULL on failure, and is freed after the call. */
void fetch_json(struct fetcher *fetcher, const struct fetch_options *options,
                void (*done)(void *context, const json_t *document, const char *failure));

/* One part of a URL as libcurl reads it, or NULL. The caller frees it. */
char *url_part(const char *url, CURLUPart part);
bool header_name_valid(const char *name);
bool header_value_valid(const char *value);

#endif
