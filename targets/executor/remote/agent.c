/* put, run and collect, through our guest agent: on a stream, or with one POST for each command. */
#include "targets/executor/remote/archive.h"
#include "targets/executor/remote/remote.h"
#include "targets/executor/syscalls.h"

#include <event2/buffer.h>
#include <string.h>

#define EXCHANGE_SPARE_MS 120000
#define READY_SIZE (FRAME_HEADER_SIZE + strlen(AGENT_VERSION))

static bool post_exchange(struct tenancy *tenancy, struct error *error)
{
    struct buf frames = tenancy->exchange;
    const struct guest_request request = {"POST",
                                          "/run",
                                          .body = &frames,
                                          .type = "application/octet-stream",
                                          .reply = &tenancy->exchange,
                                          .command_ms =
                                              tenancy->limits.time_ms + EXCHANGE_SPARE_MS};
    struct frame frame = {0};

    tenancy->exchange = BUF_INIT(2 * ARCHIVE_LIMIT);

    bool ok = box_request(&tenancy->box, &request, error);
    const uint8_t *reply = (const uint8_t *)buf_text(&tenancy->exchange);
    size_t length = tenancy->exchange.length, at = 0;

    buf_free(&frames);
    if (ok && (length < READY_SIZE ||
               memcmp(reply + FRAME_HEADER_SIZE, AGENT_VERSION, strlen(AGENT_VERSION)) != 0))
        return fail(error, "the sandbox's image does not run \"" AGENT_VERSION "\"");
    for (ssize_t used; ok && (used = frame_parse(reply + at, length - at, &frame)) > 0;)
        at += (size_t)used;
    return ok &&
           ((at == length && (frame.type == FRAME_EXIT || frame.type == FRAME_FAILED)) ||
            box_fail(&tenancy->box, error, "ended the stream before the command's result", ""));
}

/* Each reply opens with READY, which `guest` wants only once. */
static void deliver_exchange(struct tenancy *tenancy)
{
    bufferevent_write(tenancy->relay, tenancy->exchange.data + READY_SIZE,
                      tenancy->exchange.length - READY_SIZE);
}

/* Sends on what `guest` has just written, unless it has the stream to itself. */
static void send_command(struct tenancy *tenancy)
{
    if (!tenancy->relay || !tenancy->sandbox->execution)
        return;

    struct evbuffer *frames = bufferevent_get_input(tenancy->relay);

    buf_free(&tenancy->exchange);
    tenancy->exchange = BUF_UNBOUNDED;
    buf_append(&tenancy->exchange, evbuffer_pullup(frames, -1), evbuffer_get_length(frames));
    evbuffer_drain(frames, evbuffer_get_length(frames));
    tenancy_work(tenancy, post_exchange, deliver_exchange);
}

void agent_attach(struct tenancy *tenancy)
{
    struct event_base *base = tenancy->box.remote->options->base;
    struct bufferevent *ends[2] = {0};
    uint8_t ready[FRAME_HEADER_SIZE];

    tenancy->guest.sandbox = tenancy->sandbox;
    if (tenancy->box.stream >= 0) {
        ends[0] = bufferevent_socket_new(base, tenancy->box.stream, BEV_OPT_CLOSE_ON_FREE);
        tenancy->box.stream = -1;
    } else if (bufferevent_pair_new(base, 0, ends) == 0) {
        tenancy->relay = ends[1];
        bufferevent_enable(tenancy->relay, EV_READ | EV_WRITE);
        frame_write_header(ready, FRAME_READY, 0, strlen(AGENT_VERSION));
        bufferevent_write(tenancy->relay, ready, sizeof(ready));
        bufferevent_write(tenancy->relay, AGENT_VERSION, strlen(AGENT_VERSION));
    }
    guest_attach(&tenancy->guest, ends[0]);
}

static void run_tar(struct tenancy *tenancy, const char *mode, struct guest_errand errand)
{
    struct strlist argv = {0};

    strlist_add_all(&argv, "tar", mode, "-", BOX_WORKSPACE, NULL);
    errand.argv = argv.items;
    tenancy->guest.workspace = tenancy->box.remote->directory;
    guest_run_errand(&tenancy->guest, &errand);
    send_command(tenancy);
    strlist_free(&argv);
}

static void send_archive(struct tenancy *tenancy)
{
    run_tar(tenancy, "-xozf",
            (struct guest_errand){.input = tenancy->archive.data,
                                  .input_length = tenancy->archive.length});
}

void agent_put(struct sandbox *sandbox)
{
    tenancy_work(sandbox->state, tenancy_pack, send_archive);
}

void agent_run(struct sandbox *sandbox)
{
    struct tenancy *tenancy = sandbox->state;
    struct guest *guest = &tenancy->guest;

    /* A guest on our own stream is on this machine, so it has the filter's architecture. */
    tenancy->filter = BUF_UNBOUNDED;
    if (!tenancy->relay && !syscalls_compile(0, &tenancy->filter, &tenancy->error)) {
        sandbox_step_done(sandbox, &tenancy->error);
        return;
    }

    char *workspace = xasprintf("%s/" BOX_WORKSPACE, tenancy->box.remote->directory);

    guest->workspace = workspace;
    guest->filter = tenancy->relay ? NULL : &tenancy->filter;
    guest->has_own_egress = tenancy->relay != NULL;
    guest_run(guest);
    guest->filter = NULL;
    guest->workspace = NULL;
    send_command(tenancy);
    free(workspace);
}

static void on_archive(struct sandbox *sandbox)
{
    tenancy_work(sandbox->state, tenancy_unpack, NULL);
}

void agent_collect(struct sandbox *sandbox)
{
    struct tenancy *tenancy = sandbox->state;

    buf_reset(&tenancy->archive);
    tenancy->guest.errand_done = on_archive;
    run_tar(tenancy, "-czf", (struct guest_errand){.output = &tenancy->archive});
}
