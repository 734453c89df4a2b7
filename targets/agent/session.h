/* The agent's side of one connection: runs the host's commands, one at a time. */
#ifndef TARGETS_AGENT_SESSION_H
#define TARGETS_AGENT_SESSION_H

#include "targets/agent/channel.h"

struct session;

struct session_hooks {
    void (*on_idle)(void *context); /* EXIT or FAILED has been sent; may be NULL */
    void (*on_end)(void *context);  /* the host has gone, or broke the protocol */
    void *context;
};

/* Takes the stream and sends READY. Returns NULL if memory is short. */
struct session *session_new(struct bufferevent *stream, struct session_hooks hooks);

/* Ends the running command, if any. Not to be called from a hook. */
void session_free(struct session *session);

#endif
