/* A sandbox's way through the back end's steps. Each step is started from the event loop, never
 * from within a report, so a back end need not be re-entrant. */
#include "common/random.h"
#include "targets/executor/scheduler.h"

/* The back end enforces the time limit. This is for one that fails to. */
enum {
    OVERTIME_MS = 5000
};

static void release(struct sandbox *sandbox)
{
    struct executor *executor = sandbox->executor;

    TAILQ_REMOVE(&executor->sandboxes, sandbox, link);
    executor->sandbox_count--;
    event_free(sandbox->wake);
    event_free(sandbox->deadline);
    free(sandbox->state);
    free(sandbox);
    executor_schedule(executor);
}

static void begin(struct sandbox *sandbox, enum sandbox_stage stage, int64_t limit_ms,
                  void (*step)(struct sandbox *))
{
    sandbox->stage = stage;
    sandbox->started = true;
    sandbox->step_done = false;
    timer_set(sandbox->deadline, limit_ms);
    if (step)
        step(sandbox);
    else
        sandbox_step_done(sandbox, NULL);
}

static void advance(struct sandbox *sandbox)
{
    struct executor *executor = sandbox->executor;
    const struct backend *backend = executor->backend;
    struct execution *execution = sandbox->execution;
    bool admitted = execution && execution->stage == EXECUTION_ADMITTED;

    if (!sandbox->started && (admitted || backend->poolable))
        begin(sandbox, SANDBOX_CREATING, executor->start_ms, backend->create);
    if (!sandbox->step_done || sandbox->doomed)
        return;
    if (!admitted) {
        sandbox->stage = SANDBOX_IDLE;
        if (!execution)
            evtimer_del(sandbox->deadline);
    } else if (sandbox->stage <= SANDBOX_IDLE) {
        begin(sandbox, SANDBOX_PUTTING, executor->start_ms, backend->put);
    } else if (sandbox->stage == SANDBOX_PUTTING) {
        begin(sandbox, SANDBOX_RUNNING, execution->policy.limits.time_ms + OVERTIME_MS,
              backend->run);
    } else if (sandbox->stage == SANDBOX_RUNNING) {
        begin(sandbox, SANDBOX_COLLECTING, executor->start_ms, backend->collect);
    } else {
        execution_end(execution, execution->ending);
        executor->pool_paused = false;
    }
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    struct sandbox *sandbox = context;

    (void)fd, (void)what;
    if (!sandbox->doomed) {
        advance(sandbox);
    } else if (!sandbox->started || sandbox->stage == SANDBOX_DESTROYED) {
        release(sandbox);
    } else if (sandbox->stage != SANDBOX_DESTROYING) {
        sandbox->stage = SANDBOX_DESTROYING;
        evtimer_del(sandbox->deadline);
        sandbox->executor->backend->destroy(sandbox);
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    struct sandbox *sandbox = context;

    (void)fd, (void)what;
    if (sandbox->stage == SANDBOX_RUNNING && sandbox->execution)
        execution_end(sandbox->execution, EXECUTION_OUT_OF_TIME);
    else
        sandbox_fail(sandbox, "the sandbox did not answer within %lld ms",
                     (long long)sandbox->executor->start_ms);
}

struct sandbox *sandbox_new(struct executor *executor)
{
    struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

    random_token(sandbox->id, sizeof(sandbox->id));
    sandbox->executor = executor;
    sandbox->backend_state = executor->backend_state;
    sandbox->state = xcalloc(1, executor->backend->sandbox_size);
    sandbox->wake = evtimer_new(executor->options.base, on_wake, sandbox);
    sandbox->deadline = evtimer_new(executor->options.base, on_deadline, sandbox);
    if (!sandbox->wake || !sandbox->deadline)
        abort();
    TAILQ_INSERT_TAIL(&executor->sandboxes, sandbox, link);
    executor->sandbox_count++;
    sandbox_wake(sandbox);
    return sandbox;
}

void sandbox_wake(struct sandbox *sandbox)
{
    event_active(sandbox->wake, EV_TIMEOUT, 0);
}

void sandbox_doom(struct sandbox *sandbox)
{
    sandbox->doomed = true;
    sandbox_wake(sandbox);
}

void sandbox_step_done(struct sandbox *sandbox, const struct error *failure)
{
    if (sandbox->doomed)
        return;
    if (!failure) {
        sandbox->step_done = true;
        sandbox_wake(sandbox);
        return;
    }
    if (sandbox->execution) {
        sandbox->execution->error = *failure;
        execution_end(sandbox->execution, EXECUTION_FAILED);
        return;
    }
    complain("a warm sandbox failed: %s", failure->text);
    sandbox->executor->pool_paused = true;
    sandbox_doom(sandbox);
}

void sandbox_fail(struct sandbox *sandbox, const char *format, ...)
{
    struct error failure;
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    error_set(&failure, "%s", text);
    free(text);
    sandbox_step_done(sandbox, &failure);
}

void sandbox_destroyed(struct sandbox *sandbox, const struct error *failure)
{
    if (failure)
        complain("sandbox %s may be left: %s", sandbox->id, failure->text);
    sandbox->stage = SANDBOX_DESTROYED;
    sandbox_doom(sandbox);
}

void sandbox_output(struct sandbox *sandbox, bool is_stderr, const void *bytes, size_t length)
{
    struct execution *execution = sandbox->execution;

    if (!execution)
        return;

    size_t room = (size_t)execution->policy.limits.output_bytes - execution->output.length -
                  execution->errors.length;

    buf_append(is_stderr ? &execution->errors : &execution->output, bytes,
               length < room ? length : room);
    if (length > room)
        execution_end(execution, EXECUTION_OUT_OF_OUTPUT);
}

void sandbox_exited(struct sandbox *sandbox, enum execution_ending ending, int exit_code)
{
    if (!sandbox->execution)
        return;
    sandbox->execution->ending = ending;
    sandbox->execution->exit_code = exit_code;
    sandbox_step_done(sandbox, NULL);
}

void sandbox_escape_sign(struct sandbox *sandbox, const char *what)
{
    if (sandbox->doomed)
        return;
    complain("ALERT: sandbox %s was ended on a sign of escape: %s", sandbox->id, what);
    if (!sandbox->execution) {
        sandbox_fail(sandbox, "%s", what);
        return;
    }
    execution_flag(sandbox->execution, "escape", what);
    execution_end(sandbox->execution, EXECUTION_ESCAPE);
}

void sandbox_environment(const struct sandbox *sandbox, struct strlist *environment)
{
    json_t *variables = json_pack("{ss ss ss}", "PATH", "/usr/local/bin:/usr/bin:/bin", "HOME",
                                  "/tmp", "LANG", "C.UTF-8");
    const char *name;
    json_t *value;

    json_object_update(variables, sandbox->executor->environment);
    json_object_foreach (variables, name, value)
        strlist_addf(environment, "%s=%s", name, json_string_value(value));
    json_decref(variables);
}
