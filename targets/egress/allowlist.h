/* Host patterns: "api.example.com", "*.example.com" for every name below that one, or "*" for any
 * host. ":PORT" may follow; without it a pattern stands for ports 80 and 443. */
#ifndef TARGETS_EGRESS_ALLOWLIST_H
#define TARGETS_EGRESS_ALLOWLIST_H

#include "common/strlist.h"
#include "targets/egress/destination.h"

bool host_pattern_check(const char *pattern, struct error *error);
/* A pattern that fails its check matches nothing. */
bool host_pattern_matches(const char *pattern, const struct destination *destination);

/* An empty list permits nothing. */
bool allowlist_permits(const struct strlist *patterns, const struct destination *destination);

#endif
