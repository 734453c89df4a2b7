/* What the gateway keeps for one user, whichever token they come with. */
#ifndef TARGETS_GATEWAY_TENANT_ACCOUNT_H
#define TARGETS_GATEWAY_TENANT_ACCOUNT_H

#include <stdbool.h>

#include "targets/gateway/gateway.h"

struct bucket {
    double spent;
    int64_t updated;
};

struct account {
    struct table_entry entry;
    char *key; /* who vouches for the user, then the name */
    const char *user;
    size_t references;
    size_t requests, handles, session_count;
    TAILQ_HEAD(, session) sessions; /* least recently used first */
    struct bucket calls, other_messages;
};

/* A static token's user and a JWT's subject are different people, even under one name. */
enum account_realm {
    REALM_STATIC = 's',
    REALM_JWT = 'j'
};

/* The account, held. */
struct account *account_get(struct gateway *gateway, enum account_realm realm, const char *user);

/* Both accept NULL. */
struct account *account_hold(struct account *account);
void account_release(struct account *account);

/* Forgets the users that nothing refers to and whose rate limits have recovered. */
void accounts_tick(struct gateway *gateway, int64_t now);

/* A token bucket that holds one second's worth. A rate of 0 never runs out. */
bool bucket_take(struct bucket *bucket, size_t rate, int64_t now);

#endif
