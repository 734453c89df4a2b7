/* A call's way from the queue to its end. */
#include "common/text.h"
#include "targets/executor/scheduler.h"

#include <string.h>

enum {
    MAX_ANOMALIES = 64,
    MAX_DETAIL = 128
};

void timer_set(struct event *timer, int64_t milliseconds)
{
    evtimer_add(timer, (&(struct timeval){milliseconds / 1000, milliseconds % 1000 * 1000}));
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct execution *execution = context;

    (void)fd, (void)what;
    if (execution->stage == EXECUTION_OVER) {
        execution->executor->unfinished--;
        execution->done(execution);
        return;
    }
    error_set(&execution->error, "no sandbox came free within %lld ms",
              (long long)execution->executor->queue_ms);
    execution_end(execution, EXECUTION_FAILED);
}

void execution_init(struct execution *execution, struct executor *executor)
{
    *execution = (struct execution){
        .executor = executor,
        .policy.limits = executor->options.limits,
        .exit_code = -1,
        /* sandbox_output applies the limit, to both together. */
        .output = BUF_UNBOUNDED,
        .errors = BUF_UNBOUNDED,
        .timer = evtimer_new(executor->options.base, on_timer, execution),
    };
    if (!execution->timer)
        abort();
}

void execution_start(struct execution *execution)
{
    struct executor *executor = execution->executor;

    executor->unfinished++;
    executor->queued++;
    TAILQ_INSERT_TAIL(&executor->queue, execution, link);
    timer_set(execution->timer, executor->queue_ms);
    executor_schedule(executor);
    if (execution->stage == EXECUTION_QUEUED && executor->queued > executor->queue_limit) {
        error_set(&execution->error, "every sandbox is busy and the queue is full");
        execution_end(execution, EXECUTION_FAILED);
    }
}

static void leave_queue(struct execution *execution)
{
    TAILQ_REMOVE(&execution->executor->queue, execution, link);
    execution->executor->queued--;
    evtimer_del(execution->timer);
}

void execution_take(struct execution *execution, struct sandbox *sandbox)
{
    leave_queue(execution);
    execution->stage = EXECUTION_TAKEN;
    execution->sandbox = sandbox;
    sandbox->execution = execution;
    memcpy(execution->sandbox_id, sandbox->id, sizeof(sandbox->id));
    timer_set(sandbox->deadline, execution->executor->start_ms);
    if (execution->taken)
        execution->taken(execution);
    else
        execution_admit(execution, NULL);
}

void execution_admit(struct execution *execution, const struct error *refusal)
{
    const struct executor *executor = execution->executor;
    const struct backend *backend = executor->backend;

    if (execution->stage != EXECUTION_TAKEN)
        return;
    if (refusal)
        execution->error = *refusal;
    if (refusal || (backend->accepts && !backend->accepts(executor->backend_state,
                                                          &execution->policy, &execution->error))) {
        execution_end(execution, EXECUTION_FAILED);
        return;
    }
    execution->stage = EXECUTION_ADMITTED;
    sandbox_wake(execution->sandbox);
}

void execution_end(struct execution *execution, enum execution_ending ending)
{
    static const char *const flags[EXECUTION_CANCELLED + 1] = {
        [EXECUTION_OUT_OF_TIME] = "overstayed",
        [EXECUTION_OUT_OF_OUTPUT] = "output-limit",
        [EXECUTION_OUT_OF_MEMORY] = "memory-limit",
        [EXECUTION_OUT_OF_PROCESSES] = "process-limit",
    };

    if (execution->stage == EXECUTION_OVER)
        return;
    if (execution->stage == EXECUTION_QUEUED) {
        leave_queue(execution);
    } else {
        execution->sandbox->execution = NULL;
        sandbox_doom(execution->sandbox);
        execution->sandbox = NULL;
    }
    if (flags[ending])
        execution_flag(execution, flags[ending], NULL);
    execution->ending = ending;
    execution->stage = EXECUTION_OVER;
    /* Behind the sandbox's own wake-up, so that it is destroyed before the caller hears. */
    event_active(execution->timer, EV_TIMEOUT, 0);
}

void execution_cancel(struct execution *execution)
{
    execution_end(execution, EXECUTION_CANCELLED);
}

void execution_flag(struct execution *execution, const char *kind, const char *detail)
{
    /* Only a detail can come from the sandbox, so a flood of those hides no other flag. */
    if (!detail || execution->anomalies.count >= MAX_ANOMALIES) {
        strlist_add_unique(&execution->anomalies, kind);
        return;
    }

    char *shortened = text_shorten(detail, MAX_DETAIL);
    char *printable = text_printable(shortened);
    char *flag = xasprintf("%s:%s", kind, printable);

    strlist_add_unique(&execution->anomalies, flag);
    free(flag);
    free(printable);
    free(shortened);
}

void execution_free(struct execution *execution)
{
    event_free(execution->timer);
    strlist_free(&execution->argv);
    free(execution->directory);
    strlist_free(&execution->policy.egress.hosts);
    free(execution->policy.egress.socket);
    free(execution->policy.egress.ca_pem);
    buf_free(&execution->output);
    buf_free(&execution->errors);
    strlist_free(&execution->anomalies);
    strlist_free(&execution->egress_hosts);
}
