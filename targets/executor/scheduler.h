/* What executor.c, execution.c and sandbox.c share. Nothing else includes it. */
#ifndef TARGETS_EXECUTOR_SCHEDULER_H
#define TARGETS_EXECUTOR_SCHEDULER_H

#include "targets/executor/backend.h"

struct executor {
    const struct backend *backend;
    struct backend_options options;
    void *backend_state;
    json_t *environment;
    int64_t capacity;
    int64_t pool;
    int64_t queue_limit;
    int64_t queue_ms;
    int64_t start_ms;

    TAILQ_HEAD(, sandbox) sandboxes;
    TAILQ_HEAD(, execution) queue;
    int64_t sandbox_count;
    int64_t queued;
    int64_t unfinished; /* executions whose `done` is still to come */
    bool pool_paused;   /* a warm sandbox failed, so none is made until a call gets one to start */
    bool closing;
};

/* Hands sandboxes to waiting calls, then fills the pool. */
void executor_schedule(struct executor *executor);

struct sandbox *sandbox_new(struct executor *executor);
/* Has the event loop take the sandbox's next step, if one is due. */
void sandbox_wake(struct sandbox *sandbox);
void sandbox_doom(struct sandbox *sandbox);

void execution_take(struct execution *execution, struct sandbox *sandbox);
/* Dooms its sandbox, and has `done` called. */
void execution_end(struct execution *execution, enum execution_ending ending);

void timer_set(struct event *timer, int64_t milliseconds);

#endif
