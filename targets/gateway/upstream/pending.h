/* Messages on a link, and the requests that await a reply. */
#ifndef TARGETS_GATEWAY_UPSTREAM_PENDING_H
#define TARGETS_GATEWAY_UPSTREAM_PENDING_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "targets/gateway/table.h"

struct link;

struct pending {
    struct table_entry entry;
    LIST_ENTRY(pending) in_link;
    struct link *link; /* NULL unless a reply is awaited */
    int64_t id;
    int64_t deadline, final_deadline;
    size_t reply_size;
    void *exchange; /* the transport's own */

    /* Set by the sender. */
    struct request *request; /* NULL for the gateway's own */
    json_t *headers;         /* for an HTTP upstream; may be NULL */
    void *context;
    /* Called once, with the reply or with why there is none. It may change the reply. */
    void (*done)(void *context, json_t *reply, const char *failure);
};

LIST_HEAD(pending_list, pending);

/* Sends a request. `done` may be called before this returns. */
void pending_send(struct pending *pending, struct link *link, const char *method, json_t *params);

/* Sends a request of the gateway's own, taking over `params` (NULL for none). */
void pending_ask(struct pending *pending, struct link *link, const char *method, json_t *params);

/* Progress buys another period of silence, but never beyond the final deadline. */
void pending_extend(struct pending *pending);

/* These do nothing unless a reply is awaited. */
void pending_forget(struct pending *pending);                    /* tells nobody */
void pending_withdraw(struct pending *pending);                  /* tells the upstream */
void pending_fail(struct pending *pending, const char *failure); /* tells both */

void pendings_expire(struct link *link, int64_t now, const char *failure);
struct pending *pending_find(const struct link *link, const json_t *id);

/* NULL if the reply is NULL or an error. */
json_t *reply_result(const json_t *reply);

/* Sends a notification or a response, and frees it. */
void link_tell(struct link *link, json_t *message);

/* Sends a request whose reply does not matter, taking over `params`. */
void link_ask_and_forget(struct link *link, const char *method, json_t *params);

/* Handles what an upstream sent. `origin` is the request in whose response it came, if known. */
void link_receive(struct link *link, json_t *message, size_t size, struct pending *origin);

#endif
