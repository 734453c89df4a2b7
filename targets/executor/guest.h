/* The host's side of the guest agent (targets/agent/protocol.h). The guest is not trusted: a frame
 * out of place is a sign of escape, since no command can write to the agent's stream. */
#ifndef TARGETS_EXECUTOR_GUEST_H
#define TARGETS_EXECUTOR_GUEST_H

#include "targets/agent/channel.h"
#include "targets/executor/backend.h"

/* A command that the back end runs for itself, such as tar for `put` and `collect`. */
struct guest_errand {
    char *const *argv;
    const void *input;
    size_t input_length;
    struct buf *output; /* its limit is the command's */
};

struct guest {
    /* Set these, then call guest_attach. */
    struct sandbox *sandbox;
    const char *workspace;    /* as the guest sees it */
    const struct buf *filter; /* from syscalls_compile, or NULL */
    uint32_t architecture;    /* the filter's: an SCMP_ARCH_ value, or 0 for the host's */
    bool has_own_egress;      /* the stream carries no tunnels, so the agent is not to relay */
    /* Adds what is known about why the stream closed. May be NULL. */
    void (*explain)(struct sandbox *sandbox, struct error *error);
    /* An errand has exited with 0. NULL ends the step; so does a failed errand, as a failure. */
    void (*errand_done)(struct sandbox *sandbox);

    struct channel channel;
    enum {
        GUEST_STARTING,
        GUEST_IDLE,
        GUEST_RUNNING,
        GUEST_ON_ERRAND
    } state;
    struct buf *errand_output;
    struct error errand_errors;
};

/* Takes the stream. The agent's READY ends the step in progress. For the agent's HTTP transport,
 * give one end of a bufferevent pair, post what arrives at the other and write the reply to it. */
void guest_attach(struct guest *guest, struct bufferevent *stream);
/* The `run` step: runs the sandbox's call, and relays its connections to the egress proxy. */
void guest_run(struct guest *guest);
/* Runs in the workspace under the call's limits, but for that on time, with no egress. */
void guest_run_errand(struct guest *guest, const struct guest_errand *errand);
/* Closes the stream and every tunnel. Safe to repeat, and without guest_attach. */
void guest_detach(struct guest *guest);

#endif
