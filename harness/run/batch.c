#include "harness/run/batch.h"

#include "common/clock.h"
#include "harness/lab/lab.h"
#include "harness/run/pace.h"
#include "harness/run/state.h"

#include <string.h>
#include <sys/param.h>

/* How many calls are in flight. The usual number hides latency, and is few enough for a server that
 * starts a process for each call. A deployment gets no more than the first. */
#define FIRST_WINDOW 4
#define USUAL_WINDOW 32
#define MAX_WINDOW 96
#define HEAVY_WINDOW 2
/* The target is looked at this often while it answers nothing. */
#define LOOK_MS 100
#define WAITING_LOOKS 3
#define MAX_HALVINGS 4

struct flight {
    struct batch_request request;
    struct call *call;
    bool before_nudge;
};

struct sender {
    struct scan *scan;
    const struct batch *batch;
    struct flight flying[MAX_WINDOW]; /* oldest first */
    size_t flying_count;
    size_t window;
    bool finished_any;
    struct call *nudge;
    int64_t slowest_ms;
    int64_t charged_ms;                           /* the time up to which the tool's pace counts */
    struct batch_request waiting[MAX_WINDOW + 1]; /* taken from the caller, and not in flight */
    size_t waiting_count;
};

static void charge(struct sender *sender)
{
    struct pace *pace = pace_of(sender->scan, sender->batch->entry->name);
    int64_t now = clock_ms();

    pace->spent_ms += now - sender->charged_ms;
    pace->answers++;
    sender->charged_ms = now;
    sender->finished_any = true;
}

static void finish(struct sender *sender, struct flight *flight, const char *failure)
{
    if (sender->batch->entry)
        charge(sender);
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

static struct pace *pace_for(const struct sender *sender, const struct batch_request *request)
{
    return pace_of(sender->scan, json_get_text_or(request->params, "name", request->method));
}

static size_t window_of(const struct sender *sender)
{
    const struct plan_entry *entry = sender->batch->entry;

    return entry && pace_only_waits(pace_of(sender->scan, entry->name)) ? MAX_WINDOW
                                                                        : sender->window;
}

static bool must_wait(const struct sender *sender, const struct batch_request *request)
{
    size_t heavy = 0;

    if (sender->flying_count > 0 && (request->alone || sender->flying[0].request.alone))
        return true;
    if (!sender->scan->lab || !pace_is_heavy(pace_for(sender, request)))
        return false;
    for (size_t i = 0; i < sender->flying_count; i++)
        heavy += pace_is_heavy(pace_for(sender, &sender->flying[i].request));
    return heavy >= HEAVY_WINDOW;
}

static void fill_window(struct sender *sender)
{
    struct scan *scan = sender->scan;
    /* A server that works through a queue is not hung: await_progress keeps the real deadline. */
    struct call_options options = {.timeout_ms = scan->options->call_timeout_ms * MAX_WINDOW};

    while (!scan->ended && sender->flying_count < window_of(sender)) {
        struct batch_request *request = &sender->waiting[0];

        if (sender->waiting_count == 0) {
            *request = (struct batch_request){0};
            if (!sender->batch->next(sender->batch->context, request))
                return;
            sender->waiting_count = 1;
            request->alone |= json_object_get(request->params, PLAN_FORM) != NULL;
        }
        if (must_wait(sender, request))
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

/* Calls that share the processor all end together, so too many of them would look like a hang. */
static void adapt_window(struct sender *sender, const struct call *call)
{
    sender->slowest_ms = MAX(sender->slowest_ms, call->elapsed_ms);
    if (sender->scan->deployment)
        return;
    if (call->elapsed_ms > sender->scan->options->call_timeout_ms / 3)
        sender->window = MAX(sender->window - 1, FIRST_WINDOW);
    else if (sender->window < USUAL_WINDOW)
        sender->window++;
}

/* Over stdio a line that is too long names no call, and may never end. */
static const char *flood_of(const struct sender *sender)
{
    for (size_t i = 0; !sender->scan->url && i < sender->flying_count; i++) {
        if (sender->flying[i].call->outcome == CALL_OVERSIZED)
            return sender->flying[i].call->problem;
    }
    return NULL;
}

/* Why the target has to be started again, or NULL. */
static const char *breakdown_of(const struct sender *sender)
{
    const char *flood = flood_of(sender);

    return flood ? flood : client_problem(sender->scan->client);
}

static void note_overtaken(struct sender *sender)
{
    if (!sender->nudge || sender->nudge->outcome > CALL_REJECTED ||
        sender->nudge->outcome == CALL_PENDING)
        return;
    for (size_t i = 0; i < sender->flying_count; i++) {
        struct flight *flight = &sender->flying[i];

        if (flight->before_nudge && flight->call->outcome == CALL_PENDING)
            pace_for(sender, &flight->request)->overtaken = true;
    }
}

/* Finishes the calls that have ended, but not those that a dead target took with it. */
static bool collect(struct sender *sender)
{
    bool broken = breakdown_of(sender) != NULL;
    size_t before = sender->flying_count;

    note_overtaken(sender);
    sender->flying_count = 0;
    for (size_t i = 0; i < before; i++) {
        struct flight flight = sender->flying[i];

        if (flight.call->outcome == CALL_PENDING ||
            (flight.call->outcome >= CALL_OVERSIZED && broken)) {
            sender->flying[sender->flying_count++] = flight;
            continue;
        }
        pace_note_answer(pace_for(sender, &flight.request), flight.call);
        adapt_window(sender, flight.call);
        finish(sender, &flight, failure_of(sender->scan, flight.call));
    }
    return sender->flying_count < before;
}

/* How long the target may answer nothing. It halves each time that a tool has stalled, so that one
 * which always does is soon dealt with, but stays above what the answers of this batch took. */
static int patience_ms(const struct sender *sender)
{
    int whole = sender->scan->options->call_timeout_ms;
    unsigned halvings = MAX_HALVINGS;

    for (size_t i = 0; i < sender->flying_count; i++)
        halvings = MIN(halvings, pace_for(sender, &sender->flying[i].request)->stalls);
    return (int)MIN(whole, MAX(whole >> halvings, 2 * sender->slowest_ms));
}

/* A stdio server whose handler has failed may be left reading, and end only at the next line.
 * The answer also shows whether a server takes one request at a time. */
static void nudge(struct sender *sender)
{
    if (sender->nudge && sender->nudge->outcome == CALL_PENDING)
        return;
    for (size_t i = 0; i < sender->flying_count; i++)
        sender->flying[i].before_nudge = true;
    call_free(sender->nudge);
    sender->nudge =
        scan_send_ping(sender->scan, sender->scan->options->call_timeout_ms * MAX_WINDOW);
}

/* The target is idle with calls open. True if more of them may be sent now. */
static bool note_waiting(struct sender *sender)
{
    size_t before = window_of(sender);

    for (size_t i = 0; i < sender->flying_count; i++)
        pace_for(sender, &sender->flying[i].request)->waits = true;
    if (window_of(sender) > before)
        return true;
    nudge(sender);
    return false;
}

/* False if the target died, or answered nothing at all for too long. */
static bool await_progress(struct sender *sender)
{
    struct client *client = sender->scan->client;
    int64_t deadline = clock_ms() + patience_ms(sender);
    int64_t next_look = clock_ms() + LOOK_MS;
    int idle_looks = 0;

    while (!collect(sender)) {
        if (breakdown_of(sender) || clock_until(deadline) == 0)
            return false;
        if (clock_until(next_look) == 0) {
            idle_looks = scan_target_only_waits(sender->scan) ? idle_looks + 1 : 0;
            next_look = idle_looks < WAITING_LOOKS ? clock_ms() + LOOK_MS : deadline;
            if (idle_looks == WAITING_LOOKS && note_waiting(sender))
                return true;
        }
        client_pump(client, MIN(clock_until(deadline), clock_until(next_look)));
    }
    return !breakdown_of(sender);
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
    bool dead = breakdown_of(sender) != NULL;

    if (!dead)
        pace_for(sender, &sender->flying[0].request)->stalls++;
    if (!dead && scan_responds_within(scan, patience_ms(sender))) {
        collect(sender);
        ground(sender, sender->flying_count, "the call was never answered", false);
        return;
    }

    const char *limit = scan->lab ? lab_limit_hit(scan->lab) : NULL;
    char *failure = limit  ? xasprintf("the target was cut off: %s", limit)
                    : dead ? xasprintf("the target failed: %s", breakdown_of(sender))
                           : xstrdup("the target stopped answering");

    /* A server that blocks is stuck on its oldest call; any call may have crashed one. */
    ground(sender, dead ? sender->flying_count == 1 : sender->flying_count > 0, failure, dead);
    free(failure);
    scan_restart(scan);
}

void batch_run(struct scan *scan, const struct batch *batch)
{
    const struct plan_entry *entry = batch->entry;
    struct sender sender = {
        .scan = scan, .batch = batch, .window = FIRST_WINDOW, .charged_ms = clock_ms()};

    for (fill_window(&sender); sender.flying_count > 0 && !scan->ended; fill_window(&sender)) {
        if (!await_progress(&sender) && !scan->ended)
            recover(&sender);
    }
    call_free(sender.nudge);
    ground(&sender, sender.flying_count, SCAN_ENDED_EARLY, false);
    for (size_t i = 0; i < sender.waiting_count; i++)
        finish(&sender, &(struct flight){sender.waiting[i], NULL}, SCAN_ENDED_EARLY);
    if (entry && entry->sets && scan->lab && sender.finished_any && !scan->ended)
        call_free(scan_call(scan, entry->method, plan_call_params(entry->calls[0])));
}
