/* Random names that clients get in place of an upstream's own: request state, task ids, and the
 * ids of questions put to a client. Each belongs to one user, and expires. */
#ifndef TARGETS_GATEWAY_TENANT_HANDLE_H
#define TARGETS_GATEWAY_TENANT_HANDLE_H

#include "targets/gateway/tenant/account.h"
#include "targets/gateway/tenant/rules.h"
#include "targets/gateway/wire.h"

enum handle_kind {
    HANDLE_STATE,
    HANDLE_TASK,
    HANDLE_QUESTION
};

struct handle {
    struct table_entry entry;
    struct gateway *gateway;
    char id[TENANT_ID_SIZE];
    enum handle_kind kind;
    struct account *account;
    int64_t expires;
    json_t *value;                  /* what it stands for; may be NULL */
    struct link *link;              /* where that is valid */
    char binding[WIRE_DIGEST_SIZE]; /* of the call that it continues */
    bool approved;
    struct definition *tool; /* that started a task */
    struct request *request; /* that waits for it, if any */
    LIST_ENTRY(handle) in_request;
};

/* For the user and link of `request`. NULL if that user holds too many. */
struct handle *handle_new(const struct request *request, enum handle_kind kind, json_t *value);

/* NULL if the id is unknown, expired, of another kind or somebody else's. */
struct handle *handle_find(struct gateway *gateway, enum handle_kind kind, const char *id,
                           const struct account *account);

/* Makes the handle end with the request. */
void handle_tie(struct handle *handle, struct request *request);
void handle_free(struct handle *handle);
void handles_tick(struct gateway *gateway);

#endif
