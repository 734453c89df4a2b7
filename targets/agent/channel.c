#include "targets/agent/channel.h"

#include <endian.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <sys/socket.h>
#include <unistd.h>

/* A sender pauses with this much uncredited, so a slow reader stalls only its own tunnel. */
enum {
    TUNNEL_WINDOW = 256 << 10
};

/* The most that may wait for a peer that does not read, before its tunnels count as abuse. */
enum {
    MAX_BACKLOG = 4 * CHANNEL_TUNNELS * TUNNEL_WINDOW
};

static void send_header(struct channel *channel, enum frame_type type, uint8_t tunnel,
                        size_t length)
{
    uint8_t header[FRAME_HEADER_SIZE];

    frame_write_header(header, type, tunnel, length);
    bufferevent_write(channel->stream, header, sizeof header);
}

static void send_number(struct channel *channel, uint64_t number)
{
    uint64_t wire = htobe64(number);

    bufferevent_write(channel->stream, &wire, sizeof wire);
}

void channel_send(struct channel *channel, enum frame_type type, const void *payload, size_t length)
{
    send_header(channel, type, 0, length);
    if (length)
        bufferevent_write(channel->stream, payload, length);
}

void channel_send_numbers(struct channel *channel, enum frame_type type, const uint64_t *numbers,
                          size_t count)
{
    send_header(channel, type, 0, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        send_number(channel, numbers[i]);
}

static void tunnel_send(struct tunnel *tunnel, enum frame_type type, size_t length)
{
    send_header(tunnel->channel, type, (uint8_t)(tunnel - tunnel->channel->tunnels), length);
}

static void tunnel_free(struct tunnel *tunnel)
{
    if (tunnel->socket)
        bufferevent_free(tunnel->socket);
    *tunnel = (struct tunnel){0};
}

/*
 * Credits what has been delivered and passes the peer's end on. END is the last frame of its
 * direction but for credits, so a slot is free once both ends are through and all is credited.
 */
static void tunnel_settle(struct tunnel *tunnel)
{
    if (!tunnel->broken && evbuffer_get_length(bufferevent_get_output(tunnel->socket)))
        return;
    if (tunnel->undelivered) {
        tunnel_send(tunnel, FRAME_TUNNEL_CREDIT, sizeof(uint64_t));
        send_number(tunnel->channel, tunnel->undelivered);
        tunnel->undelivered = 0;
    }
    if (!tunnel->received_end)
        return;
    shutdown(bufferevent_getfd(tunnel->socket), SHUT_WR);
    if (tunnel->sent_end && tunnel->unacknowledged == 0)
        tunnel_free(tunnel);
}

static void on_tunnel_readable(struct bufferevent *socket, void *context)
{
    struct tunnel *tunnel = context;
    struct evbuffer *input = bufferevent_get_input(socket);

    tunnel->unacknowledged += evbuffer_get_length(input);
    tunnel_send(tunnel, FRAME_TUNNEL_DATA, evbuffer_get_length(input));
    bufferevent_write_buffer(tunnel->channel->stream, input);
    if (tunnel->unacknowledged >= TUNNEL_WINDOW)
        bufferevent_disable(socket, EV_READ);
}

static void on_tunnel_drained(struct bufferevent *socket, void *context)
{
    (void)socket;
    tunnel_settle(context);
}

static void on_tunnel_event(struct bufferevent *socket, short what, void *context)
{
    struct tunnel *tunnel = context;

    (void)socket;
    if (what & BEV_EVENT_WRITING)
        tunnel->broken = true;
    if ((what & BEV_EVENT_READING) && !tunnel->sent_end) {
        tunnel_send(tunnel, FRAME_TUNNEL_END, 0);
        tunnel->sent_end = true;
    }
    tunnel_settle(tunnel);
}

static bool tunnel_start(struct channel *channel, struct tunnel *tunnel, int fd)
{
    struct event_base *base = bufferevent_get_base(channel->stream);

    tunnel->channel = channel;
    tunnel->socket = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    if (!tunnel->socket) {
        close(fd);
        return false;
    }
    bufferevent_setcb(tunnel->socket, on_tunnel_readable, on_tunnel_drained, on_tunnel_event,
                      tunnel);
    if (fd >= 0)
        bufferevent_enable(tunnel->socket, EV_READ);
    else
        on_tunnel_event(tunnel->socket, BEV_EVENT_READING | BEV_EVENT_WRITING, tunnel);
    return true;
}

void channel_open_tunnel(struct channel *channel, int fd)
{
    for (size_t id = 0; id < CHANNEL_TUNNELS; id++) {
        struct tunnel *tunnel = &channel->tunnels[id];

        if (tunnel->socket)
            continue;
        if (tunnel_start(channel, tunnel, fd))
            tunnel_send(tunnel, FRAME_TUNNEL_OPEN, 0);
        return;
    }
    close(fd);
}

bool channel_accept_tunnel(struct channel *channel, uint8_t id, int fd)
{
    if (id < CHANNEL_TUNNELS && !channel->tunnels[id].socket)
        return tunnel_start(channel, &channel->tunnels[id], fd);
    if (fd >= 0)
        close(fd);
    return false;
}

static bool tunnel_receive(struct tunnel *tunnel, const struct frame *frame)
{
    uint64_t credit;

    if (frame->type == FRAME_TUNNEL_CREDIT) {
        if (!frame_numbers(frame, &credit, 1) || credit > tunnel->unacknowledged)
            return false;
        tunnel->unacknowledged -= credit;
        if (!tunnel->sent_end && tunnel->unacknowledged < TUNNEL_WINDOW)
            bufferevent_enable(tunnel->socket, EV_READ);
    } else if (tunnel->received_end) {
        return false;
    } else if (frame->type == FRAME_TUNNEL_END) {
        tunnel->received_end = true;
    } else {
        if (tunnel->undelivered >= TUNNEL_WINDOW)
            return false;
        tunnel->undelivered += frame->length;
        if (!tunnel->broken)
            bufferevent_write(tunnel->socket, frame->payload, frame->length);
    }
    tunnel_settle(tunnel);
    return true;
}

static bool dispatch(struct channel *channel, const struct frame *frame)
{
    if (frame->type != FRAME_TUNNEL_DATA && frame->type != FRAME_TUNNEL_CREDIT &&
        frame->type != FRAME_TUNNEL_END)
        return channel->on_frame(channel->context, frame);
    return frame->tunnel < CHANNEL_TUNNELS && channel->tunnels[frame->tunnel].socket &&
           evbuffer_get_length(bufferevent_get_output(channel->stream)) < MAX_BACKLOG &&
           tunnel_receive(&channel->tunnels[frame->tunnel], frame);
}

static void end(struct channel *channel, bool violation)
{
    bufferevent_setcb(channel->stream, NULL, NULL, NULL, NULL);
    bufferevent_disable(channel->stream, EV_READ);
    channel->on_end(channel->context, violation);
}

static void on_stream_readable(struct bufferevent *stream, void *context)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    struct frame frame;

    while (evbuffer_get_length(input) >= FRAME_HEADER_SIZE) {
        size_t size = frame_size(evbuffer_pullup(input, FRAME_HEADER_SIZE));

        if (size > evbuffer_get_length(input))
            return;
        if (size == 0 || frame_parse(evbuffer_pullup(input, (ssize_t)size), size, &frame) <= 0 ||
            !dispatch(context, &frame)) {
            end(context, true);
            return;
        }
        evbuffer_drain(input, size);
    }
}

static void on_stream_event(struct bufferevent *stream, short what, void *context)
{
    (void)stream;
    if (what & (BEV_EVENT_EOF | BEV_EVENT_ERROR))
        end(context, false);
}

void channel_start(struct channel *channel)
{
    bufferevent_setcb(channel->stream, on_stream_readable, NULL, on_stream_event, channel);
    bufferevent_enable(channel->stream, EV_READ | EV_WRITE);
    bufferevent_trigger(channel->stream, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
}

void channel_stop(struct channel *channel)
{
    for (size_t id = 0; id < CHANNEL_TUNNELS; id++)
        tunnel_free(&channel->tunnels[id]);
    if (channel->stream)
        bufferevent_free(channel->stream);
    channel->stream = NULL;
}
