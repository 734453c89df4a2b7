/* What the parts of the client share. */
#ifndef HARNESS_CLIENT_INTERNAL_H
#define HARNESS_CLIENT_INTERNAL_H

#include "common/mcp/lines.h"
#include "harness/client/client.h"

#include <sys/queue.h>

#define CLIENT_TICK_MS 50

struct post;

/* A call, and what the client needs to carry it through. */
struct exchange {
    struct call call;      /* first, so that each converts to the other */
    struct client *client; /* NULL once a wait has returned it */
    TAILQ_ENTRY(exchange) link;
    json_t *message; /* as it goes out now; for raw bytes, only what the headers mirror */
    json_t *id;
    struct buf body;
    struct strlist headers;
    char *url;
    int64_t started;
    int timeout_ms;
    int64_t deadline;
    int input_rounds_left;

    struct post *post;
    int attempts;
    bool refreshed;
    bool session_renewed;
    int64_t resend_at; /* 0 unless it is waiting to go out again */
    char *resume_after;

    char *text;
    char *summary;
};

TAILQ_HEAD(exchange_queue, exchange);

struct transport {
    void (*send)(struct client *client, struct exchange *exchange);
    /* Sends a notification or a response. */
    void (*tell)(struct client *client, const json_t *message);
    /* The caller has stopped waiting for this one. */
    void (*cancel)(struct client *client, struct exchange *exchange);
    void (*pump)(struct client *client, int timeout_ms);
    void (*close)(struct client *client);
};

extern const struct transport stdio_transport;
extern const struct transport http_transport;

struct client {
    struct client_options options;
    const struct transport *transport;
    struct server_info server;
    json_t *greeting;
    char *session_id;
    json_t *mirrored; /* tool name to {header name: JSON Pointer} */
    json_t *notifications;
    struct exchange_queue pending;
    struct exchange_queue ended;
    size_t pending_count;
    json_int_t last_id;
    int64_t next_tick;
    size_t unasked_messages; /* since the last answer */
    size_t unasked_bytes;
    size_t skipped_bytes; /* of the line that is being read, past the limit */
    char *problem;

    struct line_reader lines;
    struct buf outbox;
    size_t outbox_sent;

    CURLM *multi;
    LIST_HEAD(post_list, post) posts;
    char *sse_endpoint;
    bool reached;      /* an HTTP reply has come */
    bool port_closed;  /* the latest attempt to connect was refused */
    bool session_lost; /* calls are waiting for a new one */
    bool shaking_hands;
};

/* calls.c */
/* Takes over `reply`. */
void exchange_answer(struct exchange *exchange, json_t *reply, const char *bytes, size_t length);
PRINTF_LIKE(3)
void exchange_fail(struct exchange *exchange, enum call_outcome outcome, const char *format, ...);
/* Handles bytes from the server; `via` is the call on whose own stream they came, or NULL. */
void client_receive(struct client *client, const char *bytes, size_t length, struct exchange *via);
/* Ends every call, now and from now on. */
void client_break(struct client *client, const char *problem);

/* handshake.c */
bool client_shake_hands(struct client *client, struct error *error);
void client_renew_session(struct client *client);

/* compose.c */
json_t *client_capabilities(const struct client *client);
json_t *client_identity(const struct client *client);
void client_learn_mirrored_headers(struct client *client, const json_t *tools);

/* serve.c */
void client_serve_request(struct client *client, const json_t *request);
/* The params that continue a call after its `input_required` result. */
json_t *client_supply_input(struct client *client, const json_t *params, const json_t *result);

/* stdio.c */
bool stdio_input_was_read(const struct client *client);

/* streamable.c */
/* Opens the stream on which a legacy server speaks unasked, or with `carries_replies` the one of
 * HTTP+SSE. */
bool http_listen(struct client *client, bool carries_replies, struct error *error);
/* True while a notification or a response has not been taken. */
bool http_is_telling(const struct client *client);
void http_end_session(struct client *client);

#endif
