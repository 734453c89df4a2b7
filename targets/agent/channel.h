/* One end of the agent's stream: frames, and the TCP connections tunnelled among them. */
#ifndef TARGETS_AGENT_CHANNEL_H
#define TARGETS_AGENT_CHANNEL_H

#include <event2/bufferevent.h>

#include "targets/agent/protocol.h"

enum {
    CHANNEL_TUNNELS = 64
};

struct channel;

struct tunnel {
    struct channel *channel;
    struct bufferevent *socket; /* NULL while the slot is free */
    size_t unacknowledged;      /* sent, and not yet credited */
    size_t undelivered;         /* received, and not yet credited */
    bool sent_end, received_end, broken;
};

struct channel {
    struct bufferevent *stream;
    /* Gets every frame but tunnel traffic. Returns false if the frame breaks the protocol. */
    bool (*on_frame)(void *context, const struct frame *frame);
    /* Called once; nothing is read after it. Neither callback may close the channel. */
    void (*on_end)(void *context, bool violation);
    void *context;
    struct tunnel tunnels[CHANNEL_TUNNELS];
};

/* Starts reading. The caller has set the fields above `tunnels` and zeroed the rest. */
void channel_start(struct channel *channel);
void channel_stop(struct channel *channel);

void channel_send(struct channel *channel, enum frame_type type, const void *payload,
                  size_t length);
void channel_send_numbers(struct channel *channel, enum frame_type type, const uint64_t *numbers,
                          size_t count);

/* The agent's side: tunnels a connection that it accepted, or closes it if no slot is free. */
void channel_open_tunnel(struct channel *channel, int fd);

/* The host's side of TUNNEL_OPEN. Takes `fd`; -1 ends the tunnel at once. */
bool channel_accept_tunnel(struct channel *channel, uint8_t id, int fd);

#endif
