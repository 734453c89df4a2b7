/* The running gateway: one thread, one event loop, and the parts that share it. */
#ifndef TARGETS_GATEWAY_GATEWAY_H
#define TARGETS_GATEWAY_GATEWAY_H

#include <event2/event.h>
#include <sys/queue.h>

#include "targets/gateway/config/config.h"
#include "targets/gateway/metrics.h"
#include "targets/gateway/table.h"

enum phase {
    PHASE_STARTING,
    PHASE_SERVING,
    PHASE_DRAINING,
    PHASE_STOPPING
};

struct gateway {
    const struct config *config;
    enum phase phase;
    int exit_code;
    int64_t phase_deadline;
    int port;
    char *url, *origin, *host; /* of the endpoint, as clients name it */

    struct event_base *base;
    struct server *server;
    struct fetcher *fetcher;
    struct auth *auth;
    struct audit *audit;
    struct redactor *redactor;
    struct trust *trust;
    struct approvals *approvals;
    struct upstream *upstreams; /* one for each in the config */
    struct metrics metrics;

    struct table accounts, sessions, handles;
    LIST_HEAD(, listener) listeners;
    LIST_HEAD(, child) dying_children;
    size_t requests; /* in flight */
};

/* Serves until a signal ends it, and returns the exit code. If `token_file` is given, the first
 * static token is written there once the port is ours. */
int gateway_run(const struct config *config, const char *token_file);

/* Reads every file that the config names, and starts nothing. */
bool gateway_check(const struct config *config, struct error *error);

/* One line on stderr, with secrets redacted and control characters removed. */
void gateway_log(const struct gateway *gateway, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Stops without draining. */
void gateway_stop(struct gateway *gateway, int exit_code);

#endif
