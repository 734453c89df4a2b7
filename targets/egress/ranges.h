/* Which addresses a sandbox may reach. */
#ifndef TARGETS_EGRESS_RANGES_H
#define TARGETS_EGRESS_RANGES_H

#include "common/net/address.h"

struct range {
    struct address base;
    unsigned bits;
};

/* "10.1.0.0/16", or a single address. */
bool range_parse(const char *text, struct range *range);
bool range_holds(const struct range *range, const struct address *address);

/* Ordinary unicast on the internet: none of IANA's special-purpose ranges, and no IPv6 address that
 * carries an IPv4 one. */
bool address_is_public(const struct address *address);
/* Where cloud metadata services live. No configuration opens these. */
bool address_is_metadata(const struct address *address);

#endif
