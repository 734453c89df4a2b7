#include "tests/support/unit.h"

#include "targets/agent/channel.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

/* An agent's channel and a host's, joined in memory. */
struct link {
    struct event_base *base;
    struct channel agent;
    struct channel host;
    int proxy; /* the far end of the newest tunnel */
    bool proxy_is_down;
    bool violated;
};

static void make_sockets(int ends[2])
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
}

static bool on_frame(void *context, const struct frame *frame)
{
    struct link *link = context;
    int ends[2] = {-1, -1};

    if (!link->proxy_is_down)
        make_sockets(ends);
    link->proxy = ends[1];
    return channel_accept_tunnel(&link->host, frame->tunnel, ends[0]);
}

static void on_end(void *context, bool violation)
{
    ((struct link *)context)->violated |= violation;
}

static int setup(void **state)
{
    struct link *link = *state = xcalloc(1, sizeof(*link));
    struct bufferevent *ends[2];

    signal(SIGPIPE, SIG_IGN);
    link->base = event_base_new();
    bufferevent_pair_new(link->base, 0, ends);
    link->agent = (struct channel){ends[0], on_frame, on_end, link};
    link->host = (struct channel){ends[1], on_frame, on_end, link};
    channel_start(&link->agent);
    channel_start(&link->host);
    return 0;
}

static void settle(struct link *link)
{
    event_base_loop(link->base, EVLOOP_NONBLOCK);
}

static int teardown(void **state)
{
    struct link *link = *state;

    channel_stop(&link->agent);
    channel_stop(&link->host);
    settle(link);
    event_base_free(link->base);
    free(link);
    return 0;
}

static int connect_client(struct link *link)
{
    int ends[2];

    make_sockets(ends);
    channel_open_tunnel(&link->agent, ends[0]);
    settle(link);
    return ends[1];
}

static void a_reader_that_stalls_holds_up_its_sender_and_loses_nothing(void **state)
{
    struct link *link = *state;
    int client = connect_client(link);
    static uint8_t data[4 << 20];
    static uint8_t received[sizeof(data)];
    struct rng rng = test_rng();
    size_t sent = 0;
    size_t got = 0;
    ssize_t length;

    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = rng_next(&rng);
    for (; (length = write(link->proxy, data + sent, sizeof(data) - sent)) > 0; settle(link))
        sent += length;
    assert_true(sent < sizeof(data));

    for (; got < sizeof(data); settle(link)) {
        if ((length = read(client, received + got, 1 + rng_below(&rng, 100000))) > 0)
            got += length;
        if ((length = write(link->proxy, data + sent, sizeof(data) - sent)) > 0)
            sent += length;
        assert_false(link->violated);
    }
    assert_memory_equal(received, data, sizeof(data));
    close(client);
    close(link->proxy);
}

static void slots_come_free_however_a_tunnel_ends(void **state)
{
    struct link *link = *state;
    struct rng rng = test_rng();
    char byte;

    for (int round = 0; round < 5 * CHANNEL_TUNNELS; round++) {
        link->proxy_is_down = rng_below(&rng, 4) == 0;

        int client = connect_client(link);
        int ends[] = {client, link->proxy};
        size_t first = rng_below(&rng, 2);

        if (link->proxy_is_down)
            assert_int_equal(read(client, &byte, 1), 0);
        for (size_t i = 0; i < 2; i++) {
            send(ends[first ^ i], "x", rng_below(&rng, 2), 0);
            close(ends[first ^ i]);
            if (rng_below(&rng, 2))
                settle(link);
        }
        settle(link);
        assert_false(link->violated);
        assert_null(link->agent.tunnels[0].socket);
        assert_null(link->host.tunnels[0].socket);
    }
}

static void a_half_closed_tunnel_still_carries_the_reply(void **state)
{
    struct link *link = *state;
    int client = connect_client(link);
    char text[8] = "";

    shutdown(client, SHUT_WR);
    settle(link);
    assert_int_equal(read(link->proxy, text, sizeof(text)), 0);
    assert_int_equal(write(link->proxy, "reply", 5), 5);
    close(link->proxy);
    settle(link);
    assert_int_equal(read(client, text, sizeof(text)), 5);
    assert_int_equal(read(client, text, sizeof(text)), 0);
    close(client);
}

static void a_guest_that_ignores_the_window_is_cut_off(void **state)
{
    struct link *link = *state;
    int client = connect_client(link);
    static const char block[64 << 10];

    for (int i = 0; i < 64; i++)
        channel_send(&link->agent, FRAME_TUNNEL_DATA, block, sizeof(block));
    settle(link);
    assert_true(link->violated);
    close(client);
    close(link->proxy);
}

int main(void)
{
#define LINKED(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        LINKED(a_reader_that_stalls_holds_up_its_sender_and_loses_nothing),
        LINKED(slots_come_free_however_a_tunnel_ends),
        LINKED(a_half_closed_tunnel_still_carries_the_reply),
        LINKED(a_guest_that_ignores_the_window_is_cut_off),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
