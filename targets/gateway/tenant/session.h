/* Sessions of the revisions that begin with `initialize`. */
#ifndef TARGETS_GATEWAY_TENANT_SESSION_H
#define TARGETS_GATEWAY_TENANT_SESSION_H

#include "targets/gateway/tenant/account.h"
#include "targets/gateway/tenant/rules.h"

struct session {
    struct table_entry entry;
    TAILQ_ENTRY(session) in_account;
    struct gateway *gateway;
    char id[TENANT_ID_SIZE];
    struct account *account;
    size_t references; /* requests, streams and links, and one until it ends */
    bool ended;
    int64_t last_used;
    const char *revision;
    json_t *capabilities;
    json_t *subscriptions; /* an object whose keys are URIs */
    int log_level;
    LIST_HEAD(, request) requests;
};

/* NULL if there is no room. `revision` must be static. */
struct session *session_open(struct gateway *gateway, struct account *account, const char *revision,
                             json_t *capabilities);

/* NULL if the id is unknown, expired or somebody else's. */
struct session *session_find(struct gateway *gateway, const char *id,
                             const struct account *account);
void session_end(struct session *session);

/* Both accept NULL. */
struct session *session_hold(struct session *session);
void session_release(struct session *session);

void sessions_tick(struct gateway *gateway, int64_t now);

#endif
