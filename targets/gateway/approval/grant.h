/* A grant lets one user make one exact call, once. It is kept for a while, because a client that
 * tired of waiting for the approver will ask again. */
#ifndef TARGETS_GATEWAY_APPROVAL_GRANT_H
#define TARGETS_GATEWAY_APPROVAL_GRANT_H

#include <stdbool.h>
#include <stdint.h>

#include "targets/gateway/table.h"

enum verdict {
    VERDICT_DENIED,
    VERDICT_APPROVED,
    VERDICT_TIMED_OUT,
    VERDICT_FAILED
};

struct request;

/* Only a clear yes does. */
bool verdict_grants(enum verdict verdict);

void grant_add(struct table *grants, struct request *request, int64_t expires);

/* Uses up a grant for this user, tool and arguments, if there is one. */
bool grant_take(struct table *grants, struct request *request, int64_t now);
void grants_expire(struct table *grants, int64_t now);

#endif
