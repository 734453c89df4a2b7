/* What a guest that has been taken over can send to the executor.
 * Parser: targets/executor/guest.c targets/agent/channel.c
 * Except: add_egress send_command channel_send_numbers channel_open_tunnel on_tunnel_readable */
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "targets/executor/guest.h"
#include "targets/executor/scheduler.h"

enum {
    OUTPUT_LIMIT = 64
};

static struct event_base *base;
static struct bufferevent *guests_end;
static int endings;
static struct buf *errand_output; /* set while the command is one of the back end's own */

static void end_errand(struct sandbox *sandbox)
{
    sandbox_exited(sandbox, EXECUTION_EXITED, 0);
}

static void create(struct sandbox *sandbox)
{
    struct guest *guest = sandbox->state;
    struct bufferevent *ends[2];

    bufferevent_pair_new(base, 0, ends);
    guests_end = ends[1];
    *guest =
        (struct guest){.sandbox = sandbox, .workspace = "/workspace", .errand_done = end_errand};
    guest_attach(guest, ends[0]);
}

static void run(struct sandbox *sandbox)
{
    const struct guest_errand errand = {sandbox->execution->argv.items, .output = errand_output};

    if (errand_output)
        guest_run_errand(sandbox->state, &errand);
    else
        guest_run(sandbox->state);
}

static void destroy(struct sandbox *sandbox)
{
    guest_detach(sandbox->state);
    sandbox_destroyed(sandbox, NULL);
}

static void on_done(struct execution *execution)
{
    (void)execution;
    endings++;
}

/* The first frame goes alone, since the rest is due only once the command has been sent. */
static void play(const uint8_t *data, size_t size)
{
    struct frame frame;
    ssize_t parsed = frame_parse(data, size, &frame);
    size_t first = parsed > 0 ? (size_t)parsed : 0;

    event_base_loop(base, EVLOOP_NONBLOCK);
    bufferevent_write(guests_end, data, first);
    event_base_loop(base, EVLOOP_NONBLOCK);
    bufferevent_write(guests_end, data + first, size - first);
    event_base_loop(base, EVLOOP_NONBLOCK);
    bufferevent_flush(guests_end, EV_WRITE, BEV_FINISHED);
    bufferevent_free(guests_end);
    event_base_loop(base, EVLOOP_NONBLOCK);
}

static void check_call(const uint8_t *data, size_t size)
{
    static const struct backend backend = {"fuzz", sizeof(struct guest), .create = create,
                                           .run = run, .destroy = destroy};
    struct executor executor = {&backend, .capacity = 1, .queue_ms = 60000, .start_ms = 60000};
    struct execution execution;

    base = base ? base : event_base_new();
    executor.options.base = base;
    executor.options.limits = (struct sandbox_limits){60000, OUTPUT_LIMIT, 1, 1, 1};
    TAILQ_INIT(&executor.sandboxes);
    TAILQ_INIT(&executor.queue);
    execution_init(&execution, &executor);
    strlist_add(&execution.argv, "true");
    /* Nothing can listen below /dev/null, so tunnels open and lead nowhere. */
    execution.policy.egress.socket = xstrdup("/dev/null/proxy");
    execution.done = on_done;
    endings = 0;
    execution_start(&execution);
    play(data, size);

    FUZZ_PROPERTY(endings == 1 && executor.sandbox_count == 0, 404,
                  "the call ends once, and its sandbox is destroyed");
    FUZZ_PROPERTY(execution.output.length + execution.errors.length <= OUTPUT_LIMIT, 770,
                  "output stays within its limit");
    for (size_t i = 0; i < execution.anomalies.count; i++) {
        char *printable = text_printable(execution.anomalies.items[i]);

        FUZZ_PROPERTY(text_equal(printable, execution.anomalies.items[i]), 117,
                      "an anomaly holds no control character");
        free(printable);
    }
    execution_free(&execution);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf output = BUF_INIT(OUTPUT_LIMIT);

    check_call(data, size);
    errand_output = &output;
    check_call(data, size);
    errand_output = NULL;
    buf_free(&output);
    return 0;
}
