/* What one tool call may reach. Each grant has a process of its own, with a thread for each
 * connection, so calls share no credential and nothing of a call outlives it. */
#ifndef TARGETS_EGRESS_GRANT_H
#define TARGETS_EGRESS_GRANT_H

#include "common/net/authority.h"
#include "targets/egress/protocol.h"
#include "targets/egress/vault.h"

#include <pthread.h>
#include <stdatomic.h>

#define GRANT_MAX_CONNECTIONS 64

struct grant {
    const struct egress_config *config;
    struct authority *authority;
    struct strlist allowed;
    struct grant_fds fds; /* `notes` may be -1 */

    struct vault *vault;
    atomic_llong requests;
    pthread_mutex_t lock; /* for what follows */
    struct strlist noted[2];
    struct grant_slot {
        struct grant *grant; /* NULL while the slot is free */
        int fd;
    } slots[GRANT_MAX_CONNECTIONS];
};

/* Serves until the notes socket closes or a signal asks it to stop, then cuts every connection and
 * revokes the credentials. Threads may still be running, so follow it with _exit. */
void grant_serve(struct grant *grant);

/* Tells the tool server of a host, once. */
void grant_note(struct grant *grant, enum note note, const char *host);

#endif
