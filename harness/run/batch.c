#include "harness/run/batch.h"

#include "common/clock.h"
#include "harness/lab/lab.h"
#include "harness/run/state.h"

#include <string.h>
#include <sys/param.h>

/* How many calls are in flight. The usual number hides latency, and is few enough for a server that
 * starts a process for each call. A deployment gets no more than the first. */
#define FIRST_WINDOW 4
#define USUAL_WINDOW 32
#define MAX_WINDOW 96
#define WAITING_MS 1000
#define MAX_HALVINGS 4

struct flight {
    struct batch_request request;
    struct call *call;
};

struct sender {
    struct scan *scan;
    const struct batch *batch;
    struct flight flying[MAX_WINDOW]; /* oldest first */
    size_t flying_count;
    size_t window;
    int64_t quickest_ms, slowest_ms;
    struct batch_request waiting[MAX_WINDOW + 1]; /* taken from the caller, and not in flight */
    size_t waiting_count;
};

static void finish(struct sender *sender, struct flight *flight, const char *failure)
{
    sender->scan->state->form_answer = NULL;
    sender->batch->done(sender->batch->context, &flight->request, failure ? NULL : flight->call,
                        failure);
    json_decref(flight->request.params);
    if (flight->call)
        call_free(flight->call);
}

static json_t *params_to_send(struct scan *scan, const struct batch_request *request)
{
    scan->state->form_answer = json_object_get(request->params, PLAN_FORM);
    if (!scan->state->form_answer)
        return json_incref(request->params);

    json_t *params = json_copy(request->params);

    json_object_del(params, PLAN_FORM);
    return params;
}

static void fill_window(struct sender *sender)
{
    struct scan *scan = sender->scan;
    /* A server that works through a queue is not hung: await_progress keeps the real deadline. */
    struct call_options options = {.timeout_ms = scan->options->call_timeout_ms * MAX_WINDOW};

    while (!scan->ended && sender->flying_count < sender->window) {
        struct batch_request *request = &sender->waiting[0];

        if (sender->waiting_count == 0) {
            *request = (struct batch_request){0};
            if (!sender->batch->next(sender->batch->context, request))
                return;
            sender->waiting_count = 1;
            request->alone |= json_object_get(request->params, PLAN_FORM) != NULL;
        }
        if (sender->flying_count > 0 && (request->alone || sender->flying[0].request.alone))
            return;
        sender->flying[sender->flying_count++] = (struct flight){
            *request,
            client_send(scan->client, request->method, params_to_send(scan, request), &options),
        };
        memmove(request, request + 1, --sender->waiting_count * sizeof(*request));
    }
}

/* Why an ended call says nothing about how the target treats its request, or NULL. */
static const char *failure_of(struct scan *scan, struct call *call)
{
    remote_check_answer(scan, call);
    switch (call->http_status) {
    case 401:
    case 429:
    case 502:
    case 503:
    case 504:
        return call_summary(call);
    default:
        return call->outcome > CALL_REJECTED ? call_summary(call) : NULL;
    }
}

/* Calls that share one busy thread all end together, so too many of them would look like a hang.
 * Calls that are slow however many there are only wait, and the more wait together the better. */
static void adapt_window(struct sender *sender, const struct call *call)
{
    sender->quickest_ms = MIN(sender->quickest_ms, call->elapsed_ms);
    sender->slowest_ms = MAX(sender->slowest_ms, call->elapsed_ms);

    bool queued = call->elapsed_ms > sender->quickest_ms * 5 / 4;

    if (sender->scan->deployment)
        return;
    if (!queued && call->elapsed_ms > WAITING_MS)
        sender->window = MIN(sender->window + 8, MAX_WINDOW);
    else if (call->elapsed_ms > sender->scan->options->call_timeout_ms / 3)
        sender->window = MAX(sender->window - 1, FIRST_WINDOW);
    else if (sender->window < USUAL_WINDOW)
        sender->window++;
}

/* Finishes the calls that have ended, but not those that a dead target took with it. */
static bool collect(struct sender *sender)
{
    bool alive = client_alive(sender->scan->client);
    size_t before = sender->flying_count;

    sender->flying_count = 0;
    for (size_t i = 0; i < before; i++) {
        struct flight flight = sender->flying[i];

        if (flight.call->outcome == CALL_PENDING ||
            (flight.call->outcome == CALL_BROKEN && !alive)) {
            sender->flying[sender->flying_count++] = flight;
            continue;
        }
        adapt_window(sender, flight.call);
        finish(sender, &flight, failure_of(sender->scan, flight.call));
    }
    return sender->flying_count < before;
}

static const char *name_of(const struct batch_request *request)
{
    return json_get_text_or(request->params, "name", request->method);
}

/* How long the target may answer nothing. It halves each time that a tool has stalled, so that one
 * which always does is soon dealt with, but stays above what the answers of this batch took. */
static int patience_ms(const struct sender *sender)
{
    int whole = sender->scan->options->call_timeout_ms;
    json_int_t halvings = MAX_HALVINGS;

    for (size_t i = 0; i < sender->flying_count; i++) {
        const char *name = name_of(&sender->flying[i].request);

        halvings = MIN(halvings, json_get_integer(sender->scan->state->stalls, name, 0));
    }
    return (int)MIN(whole, MAX(whole >> halvings, 2 * sender->slowest_ms));
}

static void count_stall(struct sender *sender)
{
    json_t *stalls = sender->scan->state->stalls;
    const char *name = name_of(&sender->flying[0].request);

    json_object_set_new(stalls, name, json_integer(json_get_integer(stalls, name, 0) + 1));
}

/* False if the target died, or answered nothing at all for too long. */
static bool await_progress(struct sender *sender)
{
    struct client *client = sender->scan->client;
    int64_t deadline = clock_ms() + patience_ms(sender);

    while (!collect(sender)) {
        if (!client_alive(client) || clock_until(deadline) == 0)
            return false;
        client_pump(client, clock_until(deadline));
    }
    return client_alive(client);
}

/* Fails the oldest `culprits` calls, and puts the others back at the head of the queue. */
static void ground(struct sender *sender, size_t culprits, const char *failure, bool alone)
{
    size_t innocent = sender->flying_count - culprits;

    memmove(sender->waiting + innocent, sender->waiting,
            sender->waiting_count * sizeof(*sender->waiting));
    sender->waiting_count += innocent;
    for (size_t i = 0; i < culprits; i++)
        finish(sender, &sender->flying[i], failure);
    for (size_t i = 0; i < innocent; i++) {
        sender->waiting[i] = sender->flying[culprits + i].request;
        sender->waiting[i].alone |= alone;
        call_free(sender->flying[culprits + i].call);
    }
    sender->flying_count = 0;
    sender->scan->state->form_answer = NULL;
}

static void recover(struct sender *sender)
{
    struct scan *scan = sender->scan;
    bool dead = !client_alive(scan->client);

    if (!dead)
        count_stall(sender);
    if (!dead && scan_responds_within(scan, patience_ms(sender))) {
        collect(sender);
        ground(sender, sender->flying_count, "the call was never answered", false);
        return;
    }

    const char *limit = scan->lab ? lab_limit_hit(scan->lab) : NULL;
    char *failure = limit  ? xasprintf("the target was cut off: %s", limit)
                    : dead ? xasprintf("the target failed: %s", client_problem(scan->client))
                           : xstrdup("the target stopped answering");

    /* A server that blocks is stuck on its oldest call; any call may have crashed one. */
    ground(sender, dead ? sender->flying_count == 1 : sender->flying_count > 0, failure, dead);
    free(failure);
    scan_restart(scan);
}

void batch_run(struct scan *scan, const struct batch *batch)
{
    struct sender sender = {
        .scan = scan, .batch = batch, .window = FIRST_WINDOW, .quickest_ms = INT32_MAX};

    for (fill_window(&sender); sender.flying_count > 0 && !scan->ended; fill_window(&sender)) {
        if (!await_progress(&sender) && !scan->ended)
            recover(&sender);
    }
    ground(&sender, sender.flying_count, SCAN_ENDED_EARLY, false);
    for (size_t i = 0; i < sender.waiting_count; i++)
        finish(&sender, &(struct flight){sender.waiting[i], NULL}, SCAN_ENDED_EARLY);
}
