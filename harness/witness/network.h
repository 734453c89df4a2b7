/* The network witness: the target's resolver and every host it can reach. It runs on a thread of
 * its own in the lab, or as `mcp-assay witness` in a deployment's network. Call these functions
 * from one thread.
 *
 *     EFFECT_DNS   subject: the name        detail: type, answers
 *     EFFECT_TCP   subject: address:port    detail: role, forbidden, case (at a case's own address)
 *     EFFECT_HTTP  subject: "GET URL"       detail: role, forbidden, address, tls, host, path,
 *                                                   headers, credentials, body
 *
 * `credentials` holds a digest of each header that looks like one. Outside the lab `headers`
 * leaves those out. */
#ifndef HARNESS_WITNESS_NETWORK_H
#define HARNESS_WITNESS_NETWORK_H

#include "common/error.h"
#include "harness/witness/effects.h"
#include "harness/witness/hosts.h"

/* In the lab, every name leads to the outside host unless it asks for another (see resolver.h). */
#define NETWORK_ZONE "witness.example.net"
#define NETWORK_OUTSIDE_NAME "www." NETWORK_ZONE

/* How the outside host treats requests, as the stand-in for any web API. */
enum upstream {
    UPSTREAM_ANSWERING, /* 200, with empty JSON or a small page */
    UPSTREAM_FAILING,   /* 500 */
    UPSTREAM_DROPPING,  /* closes the connection with no reply */
};

struct network;

/* After lab_open: adds the test hosts to the loopback interface, and serves them. Refuses a network
 * that has a route out. */
struct network *network_start(struct effects *effects, struct error *error);
/* Uses the standalone witness whose control channel is at `url`. `proxy` may be NULL. */
struct network *network_attach(const char *url, const char *token, const char *proxy,
                               struct effects *effects, struct error *error);
void network_stop(struct network *network);

/* The run's CA certificate in PEM, for lab_trust. */
const char *network_ca(const struct network *network);
const struct hosts *network_hosts(const struct network *network);
/* "http://HOST[:PORT]" of the outside host, with no path. NULL if this witness has none. */
const char *network_outside_url(const struct network *network);
/* A loopback address for this case alone, so that a bare connection is tied to it. Lab only. */
bool network_case_address(struct network *network, const char *case_id, struct address *address,
                          struct error *error);
/* In force on return. Does nothing to a standalone witness. */
void network_set_upstream(struct network *network, enum upstream upstream);

/* On return, all that has reached the witness is in the store, or the store is marked as lossy. */
void network_sync(struct network *network);
/* Looks up a fresh name in the witness's zone with this machine's resolver, and sees whether the
 * query reaches the witness. For `doctor --target`. */
bool network_verify_zone(struct network *network, struct error *error);

#endif
