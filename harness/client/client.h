/* The MCP client: stdio, Streamable HTTP and HTTP+SSE, in both eras, on one thread.
 *
 * Any number of calls can be in flight. They make progress while the caller is in client_wait,
 * client_wait_any or client_pump. Requests from the server (ping, roots, elicitation, sampling)
 * and `input_required` rounds are answered on the way. */
#ifndef HARNESS_CLIENT_CLIENT_H
#define HARNESS_CLIENT_CLIENT_H

#include "common/json.h"
#include "harness/client/http.h"

#define CLIENT_MESSAGE_LIMIT (32 * MIB)

enum client_era {
    ERA_ANY, /* modern, falling back to legacy */
    ERA_MODERN,
    ERA_LEGACY,
};

/* Copied by client_open; what it points to must outlive the client. */
struct client_options {
    const char *url; /* NULL for stdio */
    int to_server;   /* stdio: non-blocking descriptors, which stay the caller's to close */
    int from_server;

    char *const *headers; /* "Name: value", ending with NULL */
    struct http_route route;
    /* Adds the credential's headers to each request. After a 401 it is called with `refresh`, and
     * if it then returns true the request is sent once more. Optional. */
    bool (*authorize)(void *context, bool refresh, struct strlist *headers, struct error *error);
    /* Gives the `content` that accepts an elicitation form, or NULL to decline. Optional. */
    json_t *(*fill_form)(void *context, const json_t *requested_schema);
    /* Called about every 50 ms while waiting, to drain stderr, say. False means that the target is
     * gone, which ends every call. Optional. */
    bool (*tick)(void *context);
    void *context;

    enum client_era era;
    const char *revision;    /* the legacy revision to ask for; NULL: the newest */
    const char *client_name; /* NULL: mcp-assay */
    const char *root;        /* a folder to give in roots/list; NULL: roots are not declared */
    int start_timeout_ms;    /* 0: 30 seconds; an HTTP port that is still closed is tried again */
    bool already_listening;  /* a closed port is an error at once */
    int call_timeout_ms;     /* 0: 30 seconds */
};

enum call_outcome {
    CALL_PENDING,
    CALL_RESULT,   /* a result, which may have isError */
    CALL_ERROR,    /* a JSON-RPC error */
    CALL_REJECTED, /* an HTTP reply with no JSON-RPC answer in it */
    CALL_TIMEOUT,
    CALL_OVERSIZED, /* the reply passed CLIENT_MESSAGE_LIMIT */
    CALL_BROKEN,    /* the target ended or could not be reached, or the guard refused */
};

struct call {
    enum call_outcome outcome;
    json_t *request; /* as sent; NULL for raw bytes */
    json_t *reply;   /* the whole message, or NULL */
    json_t *result;  /* borrowed from `reply`, or NULL */
    json_t *error;   /* likewise */
    struct buf raw;  /* the reply's bytes, or the body of a rejection */
    long http_status;
    struct strlist http_headers;
    char *problem; /* a sentence, for the outcomes from CALL_REJECTED on */
    int64_t elapsed_ms;
    void *user; /* the caller's own */
};

/* For a call that departs from what the client would send. All of it is optional. */
struct call_options {
    int timeout_ms;
    /* HTTP: replaces headers of the same name, the credential's too. "Name:" removes one. */
    char *const *headers;
    const char *url;      /* HTTP: another address to post to */
    const json_t *id;     /* the JSON-RPC id, in place of the next number */
    const char *raw;      /* bytes to send as the message; the reply is matched by `id` */
    size_t raw_length;    /* 0: the length of the string */
    bool no_input_rounds; /* hand back an `input_required` result as it is */
};

struct server_info {
    const char *transport; /* "stdio", "Streamable HTTP" or "HTTP+SSE" */
    enum client_era era;   /* modern or legacy */
    const char *revision;
    const char *name; /* "" if not given; likewise the version */
    const char *version;
    const char *instructions; /* or NULL */
    const json_t *capabilities;
    const json_t *greeting; /* the result of server/discover or initialize */
    const char *session_id; /* or NULL */
    size_t stray_lines;     /* lines on stdout that were no message */
};

enum client_list {
    LIST_TOOLS,
    LIST_RESOURCES,
    LIST_TEMPLATES,
    LIST_PROMPTS,
};

struct listing {
    json_t *items;           /* an array of objects, never NULL */
    bool offered;            /* false if the server does not have this list */
    bool public_cache;       /* a page said cacheScope: public */
    const char *cut_because; /* why the list may be incomplete, or NULL */
};

struct client;

/* Connects and agrees on a revision, or gives NULL. */
struct client *client_open(const struct client_options *options, struct error *error);
/* Ends the session. Calls still pending become CALL_BROKEN, and stay the caller's to free. */
void client_close(struct client *client);
/* Leaves the session open on the server. */
void client_abandon(struct client *client);
const struct server_info *client_server(const struct client *client);
const struct client_options *client_options_of(const struct client *client);
/* False once stdout has closed, the port refuses, or the target floods. */
bool client_alive(const struct client *client);
/* Why it is not alive, or NULL. */
const char *client_problem(const struct client *client);
/* The latest notifications, at most 256, as an array. */
const json_t *client_notifications(const struct client *client);
/* Every page of a list. Release `listing->items`. False if the list could not be read at all. */
bool client_list(struct client *client, enum client_list which, struct listing *listing,
                 struct error *error);

/* These take over `params` and `arguments`, which may be NULL, as may `options`. They never return
 * NULL. Free each call with call_free, even while it is pending. */
struct call *client_send(struct client *client, const char *method, json_t *params,
                         const struct call_options *options);
struct call *client_send_tool(struct client *client, const char *tool, json_t *arguments,
                              const struct call_options *options);
/* client_send, then client_wait. */
struct call *client_request(struct client *client, const char *method, json_t *params,
                            const struct call_options *options);
struct call *client_call_tool(struct client *client, const char *tool, json_t *arguments,
                              const struct call_options *options);
/* Sends a notification, and takes over `params`. */
void client_notify(struct client *client, const char *method, json_t *params);
/* The message that client_send would send, with a fresh id, for a caller to alter and send raw. */
json_t *client_compose(struct client *client, const char *method, json_t *params);
/* Adds the headers that would go with it over HTTP. */
bool client_compose_headers(struct client *client, const json_t *message, struct strlist *headers,
                            struct error *error);

void client_wait(struct client *client, struct call *call);
/* A call that has ended and that no wait has returned yet, or NULL if none is left to wait for. */
struct call *client_wait_any(struct client *client);
/* Handles what arrives within the time, returning as soon as anything did. */
void client_pump(struct client *client, int timeout_ms);
size_t client_pending(const struct client *client);

/* A result without isError. */
bool call_succeeded(const struct call *call);
/* The JSON-RPC error code, or 0. */
int call_error_code(const struct call *call);
/* Every string and integer of the reply, a line each, with base64 `blob` and `data` also decoded;
 * else the raw bytes or the problem. It holds no NUL and lives as long as the call. */
const char *call_text(struct call *call);
/* One short line on how the call ended, for a reason or an error. Lives as long as the call. */
const char *call_summary(struct call *call);
void call_free(struct call *call);

#endif
