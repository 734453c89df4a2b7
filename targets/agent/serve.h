/* The agent's transports. Each serves one session at a time and returns an exit code. */
#ifndef TARGETS_AGENT_SERVE_H
#define TARGETS_AGENT_SERVE_H

#include <event2/event.h>

/* Until the host closes the stream. */
int serve_stream(struct event_base *base, int fd);

/* The host's first connection to this vsock port. */
int serve_vsock(struct event_base *base, unsigned port);

/*
 * POST /run takes the frames of one command and answers with all that the agent sent, READY to
 * EXIT; tunnels need a stream. Any other request gets an empty 200, as health checks want. There
 * is no authentication: the provider's proxy in front of the port must do it.
 */
int serve_http(struct event_base *base, const char *address, unsigned port);

#endif
