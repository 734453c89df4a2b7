/*
 * The way out of a sandbox that has no network device. The agent listens on loopback and tunnels
 * each connection to the host, which hands it to the egress proxy. Ports 80 and 443, with the
 * allowed names in /etc/hosts, serve the clients that ignore proxy settings.
 */
#ifndef TARGETS_AGENT_RELAY_H
#define TARGETS_AGENT_RELAY_H

#include "targets/agent/channel.h"

enum {
    RELAY_PORTS = 3
};

struct relay {
    struct evconnlistener *listeners[RELAY_PORTS];
};

/* Writes AGENT_FILES, and listens if the command may reach any host. Sets errno on failure. */
bool relay_start(struct relay *relay, struct channel *channel, const struct agent_command *command);
void relay_stop(struct relay *relay);

#endif
