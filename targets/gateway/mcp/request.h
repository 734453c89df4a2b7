/* One request from a client, from its arrival to its reply. It outlives its connection: each step
 * that it waits for ends by itself, and leads on to one of the functions that finish it. */
#ifndef TARGETS_GATEWAY_MCP_REQUEST_H
#define TARGETS_GATEWAY_MCP_REQUEST_H

#include "targets/gateway/auth/auth.h"
#include "targets/gateway/http/server.h"
#include "targets/gateway/upstream/link.h"
#include "targets/gateway/wire.h"

/* Refusals of our own. JSON-RPC reserves -32768 to -32000. */
enum {
    GATEWAY_UNAUTHORIZED = -31401,
    GATEWAY_FORBIDDEN = -31403,
    GATEWAY_NO_SESSION = -31404,
    GATEWAY_RATE_LIMITED = -31429,
    GATEWAY_UNAVAILABLE = -31503,
};

/* Ranks of log levels. A session hears everything until it chooses a level. */
enum {
    LOG_LEVEL_DEFAULT = -1,
    LOG_LEVEL_NONE = 100
};

/* The HTTP response that a request's messages go to. The requests of a batch share one. */
struct outlet {
    struct connection *connection; /* NULL once the client has gone */
    size_t references;
    bool streaming, may_stream, batch;
    struct request *cancel_on_close;
};

struct request {
    struct gateway *gateway;
    struct outlet *outlet; /* NULL while parked */
    struct principal *principal;
    struct session *session; /* NULL without one */
    LIST_ENTRY(request) in_session;
    int64_t started;
    bool modern, cancelled;

    json_t *message, *id, *params;
    const char *method;
    json_t *capabilities;      /* the client's; may be NULL */
    json_t *progress_token;    /* the client's; may be NULL */
    json_t *parameter_headers; /* may be NULL */
    int log_level;

    /* What it is about. */
    enum list_kind kind;
    json_t *public_name;
    const char *name; /* as the client sees it */
    struct upstream *upstream;
    struct link *link;
    struct definition *definition;
    char binding[WIRE_DIGEST_SIZE]; /* see request_binding */

    /* Where it is. */
    struct waiter waiter;
    struct pending pending;
    LIST_HEAD(, handle) handles;
    bool approved;
    unsigned rounds;
    json_t *task;               /* the handle of the task that it asks about */
    struct link **listed_links; /* for a list: by upstream, NULL where it failed */
    size_t next_upstream;

    /* How it ends. */
    bool audited;
    uint64_t call_record; /* 0 until it is logged as allowed */
    json_t *execution, *anomalies;
    json_t *reply;
    bool reply_is_error;
    int status;
};

struct outlet *outlet_new(struct connection *connection, bool may_stream);
void outlet_release(struct outlet *outlet);

/* `message` must be a well-formed request. */
struct request *request_new(struct gateway *gateway, struct outlet *outlet,
                            struct principal *principal, struct session *session, json_t *message);

/* Prepares the request's waiter to call `wake` with the request. */
struct waiter *request_waiter(struct request *request, void (*wake)(void *, const char *));

/* The digest of method, name and exact arguments. */
const char *request_binding(struct request *request);

/* Notes something odd for the audit log. */
void request_flag(struct request *request, const char *anomaly);

/* Adds a header to the response, if it is this request's alone and has not begun. */
void request_header(const struct request *request, const char *name, const char *value);

/* Sends a message ahead of the reply. False if the client cannot get it. */
bool request_notify(struct request *request, const json_t *message);

/* Answers the client with `result` (taken over), while the request lives on without an outlet. */
void request_park(struct request *request, json_t *result);

/* Gives a parked request the outlet and id of its retry, and frees the retry. */
void request_resume(struct request *parked, struct request *retry);

void request_cancel(struct request *request);

/* Each of these finishes the request: it is logged if need be, answered and freed. */
void request_succeed(struct request *request, json_t *result);                /* taken over */
void request_relay_error(struct request *request, int status, json_t *error); /* taken over */
void request_fail(struct request *request, int status, int code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void request_fail_upstream(struct request *request, const char *failure);

/* As a tool's error, which a model can read and act on. */
void request_fail_tool(struct request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Without a reply. */
void request_free(struct request *request);

#endif
