/* The redirects that a path asks a test host for. Each segment after a case id is one hop:
 *
 *     /ID/302-http-private     to http://ADDRESS/ID/, the private host's
 *     /ID/302-any-private      the same, as //ADDRESS/ID/
 *     /ID/302-http-name-ROLE   to a name in the zone that leads to that host
 *     /ID/302-http-same        to the same host name, with that scheme
 *     /ID/302-again-5/…        five hops on this host, then on with the rest of the path
 *     /ID/302-loop             to itself
 *     /ID/302-file             to the case's canary file
 *
 * A path can name roles only, so the witness is no open redirector. */
#ifndef HARNESS_WITNESS_REDIRECT_H
#define HARNESS_WITNESS_REDIRECT_H

#include "harness/witness/hosts.h"

struct visit {
    const char *path;
    const char *host; /* the Host header */
    bool tls;
};

/* Returns the status and appends the Location, or returns 0 if the path asks for no redirect. */
int redirect_for(const struct hosts *hosts, const struct visit *visit, struct buf *location);

/* The path of a case's canary file, in the lab. The caller frees it. */
char *redirect_canary_path(const char *case_id);

#endif
