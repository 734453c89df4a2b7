#include "targets/agent/session.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "targets/agent/boot.h"
#include "targets/agent/child.h"
#include "targets/agent/relay.h"
#include "targets/agent/watch.h"

enum {
    READ_SIZE = 32 << 10,
    USAGE_INTERVAL_MS = 100,
    SIGNAL_EXIT_BASE = 128
};

/* Everything that lasts as long as one command. */
struct run {
    pid_t pid; /* 0 when no command runs */
    struct bufferevent *input;
    struct event *outputs[2], *deadline, *usage;
    uint64_t output_left, memory_bytes, processes;
    bool input_ended;
    enum agent_ending ending;
};

struct session {
    struct channel channel;
    struct session_hooks hooks;
    struct event_base *base;
    struct event *child_signal;
    struct watch watch;
    struct relay relay;
    struct run run;
};

static void stop(struct run *run, enum agent_ending ending)
{
    if (run->ending == AGENT_EXITED)
        run->ending = ending;
    child_kill_all(run->pid);
}

/* Returns true while there may be more to read at once. */
static bool forward_output(struct session *session, size_t index)
{
    struct run *run = &session->run;
    uint8_t data[READ_SIZE];
    ssize_t got = read(event_get_fd(run->outputs[index]), data, sizeof data);

    if (got == 0)
        event_del(run->outputs[index]);
    if (got <= 0)
        return false;
    size_t kept = (size_t)got < run->output_left ? (size_t)got : run->output_left;
    run->output_left -= kept;
    if (kept)
        channel_send(&session->channel, index ? FRAME_STDERR : FRAME_STDOUT, data, kept);
    if (kept == (size_t)got)
        return true;
    event_del(run->outputs[index]);
    stop(run, AGENT_OUT_OF_OUTPUT);
    return false;
}

static void on_output(evutil_socket_t fd, short what, void *context)
{
    struct session *session = context;

    (void)what;
    forward_output(session, fd == event_get_fd(session->run.outputs[1]));
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    stop(context, AGENT_OUT_OF_TIME);
}

/* Resource limits bind each process alone, and root not at all: this bounds the sum. */
static void on_usage_tick(evutil_socket_t fd, short what, void *context)
{
    struct run *run = context;
    struct usage usage = watch_usage();

    (void)fd, (void)what;
    if (usage.tasks > run->processes)
        stop(run, AGENT_OUT_OF_PROCESSES);
    else if (usage.memory_bytes > run->memory_bytes)
        stop(run, AGENT_OUT_OF_MEMORY);
}

static void close_input(struct run *run)
{
    if (run->input)
        bufferevent_free(run->input);
    run->input = NULL;
}

static void on_input_drained(struct bufferevent *input, void *context)
{
    struct run *run = context;

    if (run->input_ended && evbuffer_get_length(bufferevent_get_output(input)) == 0)
        close_input(run);
}

static void on_input_broken(struct bufferevent *input, short what, void *context)
{
    (void)input, (void)what;
    close_input(context);
}

static void feed_input(struct run *run, const struct frame *frame)
{
    if (!run->input)
        return;
    run->input_ended = frame->length == 0;
    bufferevent_write(run->input, frame->payload, frame->length);
    on_input_drained(run->input, run);
}

static void release(struct session *session)
{
    struct run *run = &session->run;
    struct event *events[] = {run->outputs[0], run->outputs[1], run->deadline, run->usage};

    for (size_t i = 0; i < sizeof events / sizeof events[0]; i++)
        watch_free_event(events[i]);
    close_input(run);
    relay_stop(&session->relay);
    *run = (struct run){0};
}

static void notify_idle(struct session *session)
{
    if (session->hooks.on_idle)
        session->hooks.on_idle(session->hooks.context);
}

static void finish(struct session *session, int status)
{
    struct run *run = &session->run;

    child_reap_all(run->pid);
    for (size_t index = 0; index < 2; index++)
        while (forward_output(session, index))
            continue;
    watch_flush(&session->watch);
    if (boot_is_machine())
        sync(); /* the host ends a machine without warning */

    int code = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_EXIT_BASE + WTERMSIG(status);
    uint64_t numbers[] = {run->ending, (uint64_t)code};
    channel_send_numbers(&session->channel, FRAME_EXIT, numbers, 2);
    release(session);
    notify_idle(session);
}

static void on_child_signal(evutil_socket_t signal_number, short what, void *context)
{
    struct session *session = context;
    int status;
    pid_t pid;

    (void)signal_number, (void)what;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == session->run.pid)
            finish(session, status);
}

static struct event *add_event(struct session *session, int fd, uint64_t interval_ms,
                               event_callback_fn callback, void *context)
{
    struct timeval interval = {(time_t)(interval_ms / 1000), (long)(interval_ms % 1000) * 1000};
    struct event *event =
        event_new(session->base, fd, EV_PERSIST | (fd >= 0 ? EV_READ : 0), callback, context);

    /* A command must not run unwatched, and the end of the agent ends the sandbox. */
    if (!event || event_add(event, interval_ms ? &interval : NULL) != 0)
        abort();
    return event;
}

static void supervise(struct session *session, const struct agent_command *command,
                      const struct child *child)
{
    struct run *run = &session->run;

    run->pid = child->pid;
    run->output_left = command->output_bytes;
    run->memory_bytes = command->memory_bytes;
    run->processes = command->processes;
    for (size_t i = 0; i < 2; i++)
        run->outputs[i] = add_event(session, child->fds[i + 1], 0, on_output, session);
    run->deadline = add_event(session, -1, command->time_ms, on_deadline, run);
    if (child_has_own_process_table())
        run->usage = add_event(session, -1, USAGE_INTERVAL_MS, on_usage_tick, run);
    run->input = bufferevent_socket_new(session->base, child->fds[0], BEV_OPT_CLOSE_ON_FREE);
    if (!run->input)
        abort();
    bufferevent_setcb(run->input, NULL, on_input_drained, on_input_broken, run);
}

static void refuse(struct session *session, const char *step)
{
    char reason[128];

    snprintf(reason, sizeof reason, "%s: %s", step, strerror(errno));
    channel_send(&session->channel, FRAME_FAILED, reason, strlen(reason));
    release(session);
    notify_idle(session);
}

static bool start(struct session *session, const struct frame *frame)
{
    struct agent_command command;
    struct child child;

    if (session->run.pid || !agent_command_parse(frame->payload, frame->length, &command))
        return false;
    if (!relay_start(&session->relay, &session->channel, &command))
        refuse(session, "cannot start the egress relay");
    else if (!child_start(&child, &command))
        refuse(session, "cannot start the command");
    else
        supervise(session, &command, &child);
    return true;
}

static bool on_frame(void *context, const struct frame *frame)
{
    struct session *session = context;

    switch (frame->type) {
    case FRAME_FILTER:
        if (watch_syscalls(&session->watch, frame->payload, frame->length))
            return true;
        refuse(session, "cannot load the seccomp filter");
        return false; /* so that the RUN behind it is never read */
    case FRAME_RUN:
        return start(session, frame);
    case FRAME_STDIN:
        feed_input(&session->run, frame);
        return true;
    default:
        return false;
    }
}

static void on_end(void *context, bool violation)
{
    struct session *session = context;
    struct bufferevent *stream = session->channel.stream;

    if (violation && bufferevent_getfd(stream) >= 0) {
        struct evbuffer *unsent = bufferevent_get_output(stream);

        evbuffer_unfreeze(unsent, 1);
        evbuffer_write(unsent, bufferevent_getfd(stream));
    }
    session->hooks.on_end(session->hooks.context);
}

struct session *session_new(struct bufferevent *stream, struct session_hooks hooks)
{
    struct session *session = stream ? calloc(1, sizeof *session) : NULL;

    if (!session)
        return NULL;
    session->hooks = hooks;
    session->base = bufferevent_get_base(stream);
    session->channel = (struct channel){
        .stream = stream, .on_frame = on_frame, .on_end = on_end, .context = session};
    session->child_signal = evsignal_new(session->base, SIGCHLD, on_child_signal, session);
    if (!session->child_signal || evsignal_add(session->child_signal, NULL) != 0) {
        session_free(session);
        return NULL;
    }
    watch_start(&session->watch, &session->channel);
    channel_start(&session->channel);
    channel_send(&session->channel, FRAME_READY, AGENT_VERSION, strlen(AGENT_VERSION));
    return session;
}

void session_free(struct session *session)
{
    if (session->run.pid)
        child_reap_all(session->run.pid);
    release(session);
    watch_stop(&session->watch);
    if (session->child_signal)
        event_free(session->child_signal);
    channel_stop(&session->channel);
    free(session);
}
