/* Sends one approved request to its host with libcurl, and takes the whole reply. */
#ifndef TARGETS_EGRESS_FORWARD_H
#define TARGETS_EGRESS_FORWARD_H

#include "targets/egress/route.h"
#include "targets/http/parser.h"

#define REPLY_MAX_HEAD (64 * KIB)

struct forwarding {
    const struct egress_config *config;
    const struct incoming *request;
    struct destination destination;
    struct route route;
    const struct credential_source *source; /* NULL if no credential goes with it */
    const char *secret;
};

/* As the sandbox gets it. */
struct reply {
    struct buf head;
    struct buf body;
};

/* Returns 0, or 502 or 504 with the cause. */
int forward(struct forwarding *forwarding, struct reply *reply, struct error *cause);

#endif
