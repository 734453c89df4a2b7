/* One connection from a sandbox. It may speak to a proxy (an absolute URL, or CONNECT), or straight
 * to a host (a Host header, inside TLS or not), as clients do that the sandbox's relay brings here.
 * TLS always ends here, so that every request is judged and nothing is tunnelled blindly. */
#ifndef TARGETS_EGRESS_CONNECTION_H
#define TARGETS_EGRESS_CONNECTION_H

#include "targets/egress/grant.h"

/* Blocks until the connection ends. Leaves `fd` open. */
void connection_serve(struct grant *grant, int fd);

#endif
