/* HTTP for the harness, on libcurl. It never follows a redirect, takes no proxy from the
 * environment, and asks its guard before every request. */
#ifndef HARNESS_CLIENT_HTTP_H
#define HARNESS_CLIENT_HTTP_H

#include "common/buf.h"
#include "common/error.h"
#include "common/strlist.h"

#include <curl/curl.h>

#define HTTP_BODY_LIMIT (32 * MIB)

struct http_response {
    long status;
    struct strlist headers; /* "Name: value" */
    struct buf body;
};

struct http_request {
    const char *method; /* NULL: POST with a body, else GET */
    const char *url;
    char *const *headers; /* "Name: value", ending with NULL; "Name:" drops one of libcurl's */
    const char *body;
    size_t body_length; /* 0: the length of the string */
    int timeout_ms;     /* 0: 30 seconds */
};

/* How to reach a target. All of it is optional and borrowed. */
struct http_route {
    const char *ca_file;
    const char *certificate_file;
    const char *key_file;
    const char *proxy;
    /* Called before each request. It may wait, to pace them; false refuses the request. */
    bool (*guard)(void *context, const struct http_request *request, struct error *error);
    /* Called after each reply. True sends the request again: the hook has waited out a 429. */
    bool (*retry)(void *context, const struct http_response *response, int attempt);
    void *context;
};

/* True if a reply came, whatever its status. Free the response either way. */
bool http_fetch(const struct http_route *route, const struct http_request *request,
                struct http_response *response, struct error *error);
/* The value of a header, in any letter case, or NULL. */
const char *http_header(const struct strlist *headers, const char *name);
/* Sets a "Name: value" line, in place of any of the same name. */
void http_set_header(struct strlist *headers, const char *line);
/* `reference` resolved against `base`, or NULL. The caller frees it. */
char *http_resolve_url(const char *base, const char *reference);
/* "scheme://host:port", with the port always given, or NULL. The caller frees it. */
char *http_origin(const char *url);
void http_response_free(struct http_response *response);

/* A request that is ready for curl_easy_perform or a multi handle. */
struct http_transfer {
    CURL *curl;
    struct curl_slist *header_list;
    struct http_response response;
    char problem[CURL_ERROR_SIZE];
};

bool http_transfer_open(struct http_transfer *transfer, const struct http_route *route,
                        const struct http_request *request, struct error *error);
/* Why a transfer that ended with `code` failed. */
const char *http_transfer_problem(const struct http_transfer *transfer, CURLcode code);
void http_transfer_close(struct http_transfer *transfer);

#endif
