/* A link is one conversation with an upstream: a process, or an HTTP session. It agrees on a
 * revision, matches replies to requests, and comes back after a failure. */
#ifndef TARGETS_GATEWAY_UPSTREAM_LINK_H
#define TARGETS_GATEWAY_UPSTREAM_LINK_H

#include "targets/gateway/tenant/session.h"
#include "targets/gateway/upstream/catalog.h"
#include "targets/gateway/upstream/pending.h"

struct upstream {
    struct gateway *gateway;
    const struct upstream_config *config;
    const char *revision; /* pinned by the config, or by the first handshake */
    bool skip_probe;      /* it died of server/discover */
    bool settled;         /* the first attempt to reach it is over */
    bool listed;          /* its tools have been read once */
    json_t *hello;        /* the result of the last handshake */
    bool screened;        /* its instructions have passed */
    struct link *shared;  /* serves everyone, or only watches if users are isolated */
    LIST_HEAD(, link) links;
    size_t link_count;
};

enum link_state {
    LINK_DOWN,
    LINK_CONNECTING,
    LINK_READY,
    LINK_RETIRED
};

struct transport {
    bool (*open)(struct link *link, struct error *error);
    /* `pending` is NULL for a notification or a response. Calls nothing before it returns. */
    bool (*send)(struct link *link, const json_t *message, struct pending *pending);
    void (*close)(struct link *link);
    /* False if messages can overtake each other. Such a transport calls link_established itself,
     * once notifications/initialized has arrived. */
    bool ordered;
    void (*forget)(struct pending *pending); /* only if it has an exchange */
    void (*tick)(struct link *link, int64_t now);
};

extern const struct transport upstream_over_stdio, upstream_over_http;

struct link {
    LIST_ENTRY(link) in_upstream;
    struct gateway *gateway;
    struct upstream *upstream;
    const struct transport *transport;
    void *channel; /* the transport's own; NULL while closed */
    enum link_state state;
    size_t references;
    unsigned failures;
    int64_t state_since, last_used;
    struct waiters waiters;

    struct account *owner;   /* NULL if shared */
    struct session *session; /* NULL unless it serves one session */
    struct account *first_user;
    bool many_users;

    int64_t last_id;
    struct table pending_by_id;
    struct pending_list pendings;
    struct pending probe, initialize, watch;
    json_t *early_reply; /* to initialize, while the probe was still pending */
    json_t *watched_uris;
    int64_t watch_again; /* 0 unless the watch has ended and is to be renewed */
    bool logging;
    struct catalog catalogs[LIST_KINDS];
};

void upstream_open(struct upstream *upstream, struct gateway *gateway,
                   const struct upstream_config *config);
void upstream_tick(struct upstream *upstream, int64_t now);
void upstream_note_listing(struct upstream *upstream, const char *failure);
void upstream_retire(struct upstream *upstream);
void upstream_free(struct upstream *upstream);
bool upstream_modern(const struct upstream *upstream);
const json_t *upstream_capability(const struct upstream *upstream, const char *name);

/* The link that serves this caller, held. NULL if the upstream has as many as it may. */
struct link *link_acquire(struct upstream *upstream, struct account *account,
                          struct session *session);
struct link *link_hold(struct link *link);
void link_release(struct link *link); /* accepts NULL */

/* Wakes the waiter when the link is ready, or its next attempt has failed: perhaps at once. */
void link_await(struct link *link, struct waiter *waiter);

/* Ends all that is pending, and closes the transport until the next attempt. */
void link_fail(struct link *link, const char *cause);

void link_established(struct link *link);

/* handshake.c: from an open transport to a ready link. */
void handshake_start(struct link *link);
void handshake_tick(struct link *link, int64_t now);

/* watch.c: asking the upstream for the notifications that clients want. */
void watch_start(struct link *link);
bool watch_resource(struct link *link, const char *uri);
void watch_logs(struct link *link);
void watch_tick(struct link *link, int64_t now);

/* stdio.c: ends the processes of closed links, by ever stronger means. */
void children_tick(struct gateway *gateway, int64_t now);

#endif
