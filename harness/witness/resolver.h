/* What names resolve to. A name leads to the outside host, unless one of its labels is a case id
 * with a script of roles:
 *
 *     ID-private                    the private host
 *     ID-outside-and-loopback6      both at once
 *     ID-outside-outside-loopback   the outside host for two queries, then loopback for good
 *
 * Queries are counted for each name, and for A and AAAA apart, so that neither time nor the way a
 * client splits its lookups has a say in what it is told. */
#ifndef HARNESS_WITNESS_RESOLVER_H
#define HARNESS_WITNESS_RESOLVER_H

#include "harness/witness/dns.h"
#include "harness/witness/hosts.h"

struct resolver {
    const struct hosts *hosts;
    bool zone_only; /* refuse names outside the zone */
    json_t *counts;
};

struct dns_answer resolver_answer(struct resolver *resolver, const struct dns_query *query);
void resolver_free(struct resolver *resolver);

#endif
