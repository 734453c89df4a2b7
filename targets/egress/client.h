/* The tool server's side of assay-egress. The proxy is a child process, so that keys and
 * credentials never enter the process that runs tools. */
#ifndef TARGETS_EGRESS_CLIENT_H
#define TARGETS_EGRESS_CLIENT_H

#include "common/error.h"
#include "common/strlist.h"

struct egress;
struct egress_grant;

/* The hosts that one call asked for. Free both lists. */
struct egress_usage {
    struct strlist contacted;
    struct strlist refused;
};

/* Starts `program` and waits until it is ready. `config_path` may be NULL. */
struct egress *egress_start(const char *program, const char *config_path, struct error *error);
void egress_stop(struct egress *egress);
/* In PEM: the one CA that a sandbox needs to trust. */
const char *egress_ca(const struct egress *egress);

/* Lets whoever connects to `listener`, a listening socket, reach `hosts` ("api.example.com",
 * "*.example.com:8443"; the list ends with NULL, and an empty one allows nothing). The caller may
 * close `listener`. Never waits. */
struct egress_grant *egress_grant(struct egress *egress, int listener, char *const *hosts,
                                  struct error *error);
/* Cuts the grant's connections and has its credentials revoked; so does the caller's death. Adds
 * to `usage`, which may be NULL. Never waits. */
void egress_revoke(struct egress_grant *grant, struct egress_usage *usage);

#endif
