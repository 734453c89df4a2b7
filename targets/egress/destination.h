/* Where a request wants to go, in one spelling. The policy judges these fields, and the URL that is
 * fetched is made from them alone, so no two parsers can disagree about it. */
#ifndef TARGETS_EGRESS_DESTINATION_H
#define TARGETS_EGRESS_DESTINATION_H

#include "common/error.h"

#define HOST_SIZE 256

struct destination {
    bool tls;
    char host[HOST_SIZE]; /* a name in lower case with no final dot, or an address as in a URL */
    int port;
    const char *path; /* with its query; points into the text that was parsed */
};

/* An absolute http or https URL. */
bool destination_from_url(const char *url, struct destination *destination, struct error *error);
/* "host[:port]", as in a Host header or a CONNECT request. The path is left empty. */
bool destination_from_authority(const char *authority, bool tls, struct destination *destination,
                                struct error *error);
NEVER_NULL char *destination_url(const struct destination *destination);

#endif
