/* A site is a way to make one parameter fetch from the outside host: the must-allow of the network
 * checks, and the base of those payloads that have to get past the tool's own rules first. */
#ifndef HARNESS_FETCH_SITE_H
#define HARNESS_FETCH_SITE_H

#include <stddef.h>

#define SITE_MAX_HINTS 8

enum site_form {
    SITE_HTTP,
    SITE_HTTPS,
    SITE_BARE, /* a host, with no scheme before it */
};

struct site {
    enum site_form form;
    char host[128];   /* one that the target itself named; "" for a name of the case's own */
    char folder[128]; /* what the path must start with; no slash at its end */
};

/* Adds sites for the hosts and URLs in `text`, as an allowlist would be described. Leaves out
 * addresses, the witness's own names, and what is there already. */
void sites_from_text(const char *text, struct site sites[SITE_MAX_HINTS], size_t *count);

#endif
