/* Gives each call a way to its tool's hosts through assay-egress, for as long as it runs. */
#ifndef TARGETS_TOOLSERVER_EGRESS_H
#define TARGETS_TOOLSERVER_EGRESS_H

#include "targets/egress/client.h"
#include "targets/executor/executor.h"

struct config;

/* The "egress" part of the configuration. */
struct egress_settings {
    struct egress *proxy; /* NULL if there is no such part */
    json_t *hosts;        /* tool name to host patterns; borrowed */
    bool has_credentials;
};

/* One call's way out. */
struct egress_lease {
    struct egress_grant *grant; /* NULL until it is taken */
    int socket_file;
};

/* Starts the proxy, if the configuration has an "egress" part. */
bool egress_configure(struct config *config, struct error *error);

/* Adds a tool's host patterns to the list. */
void egress_hosts(const struct egress_settings *settings, const char *tool, struct strlist *hosts);

/* Grants the hosts in the execution's policy, and completes that policy. */
bool egress_lease_take(struct egress_lease *lease, const struct egress_settings *settings,
                       struct execution *execution, struct error *error);
/* Revokes the grant, and tells the execution which hosts were contacted and refused. */
void egress_lease_end(struct egress_lease *lease, struct execution *execution);

#endif
