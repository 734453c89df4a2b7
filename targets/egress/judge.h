/* The order of the checks on a request: its form, the allowlist, and only then the resolver. */
#ifndef TARGETS_EGRESS_JUDGE_H
#define TARGETS_EGRESS_JUDGE_H

#include "targets/egress/forward.h"
#include "targets/egress/grant.h"

/* Whether the grant lists the host. */
bool judge_host(struct grant *grant, const struct destination *destination, struct error *cause);

/* Forwards the request if it may go. `tls` says how it came. Returns 0 with the reply filled in, or
 * the status of a refusal. */
int judge_request(struct grant *grant, const struct incoming *request, bool tls,
                  struct reply *reply, struct error *cause);

#endif
