/* A back end: targets/executor/backends/NAME.c defines `const struct backend backend_NAME`.
 *
 * The executor takes each sandbox through create, put, run, collect and destroy, once each. A step
 * starts its work and returns; it ends with sandbox_step_done(), at once or from the event loop.
 * Only data crosses this interface: the workspace is named, and no descriptor or mount is passed.
 */
#ifndef TARGETS_EXECUTOR_BACKEND_H
#define TARGETS_EXECUTOR_BACKEND_H

#include "targets/executor/executor.h"

struct backend_options {
    struct event_base *base;
    const char *workspace;
    const struct strlist *read_only;
    struct sandbox_limits limits; /* no call has higher ones */
    struct jsonfile *config;
    const char *pointer; /* the back end's own object in the config; always present */
    bool bad_config;     /* set it if `open` fails on a setting */
};

enum sandbox_stage {
    SANDBOX_CREATING,
    SANDBOX_IDLE,
    SANDBOX_PUTTING,
    SANDBOX_RUNNING,
    SANDBOX_COLLECTING,
    SANDBOX_DESTROYING,
    SANDBOX_DESTROYED,
};

struct sandbox {
    char id[SANDBOX_ID_SIZE]; /* lower-case letters and digits */
    void *backend_state;      /* what `open` returned */
    void *state;              /* `sandbox_size` zeroed bytes for the back end */
    /* The call with its policy. NULL while a sandbox is warm, and from `destroy` on. */
    struct execution *execution;

    /* The rest is the executor's. */
    struct executor *executor;
    enum sandbox_stage stage;
    struct event *wake;
    struct event *deadline;
    bool started;
    bool step_done;
    bool doomed;
    TAILQ_ENTRY(sandbox) link;
};

struct backend {
    const char *name;
    size_t sandbox_size;
    /* `create` needs no policy, so sandboxes can be made before their calls. Otherwise it runs
     * once the call is admitted, and the config may not ask for a pool. */
    bool poolable;
    int64_t default_pool;

    /* Checks settings and prerequisites. `options` outlives the back end, `pointer` excepted. */
    void *(*open)(struct backend_options *options, struct error *error);
    /* No sandbox is left. */
    void (*close)(void *backend_state);
    /* Refuses a policy that it cannot enforce, before anything is made for it. May be NULL. */
    bool (*accepts)(void *backend_state, const struct sandbox_policy *policy, struct error *error);

    void (*create)(struct sandbox *sandbox);
    /* Brings the workspace in. NULL if the sandbox sees it already; so too `collect`. */
    void (*put)(struct sandbox *sandbox);
    /* Reports through sandbox_output() and sandbox_exited(). Is never repeated. */
    void (*run)(struct sandbox *sandbox);
    void (*collect)(struct sandbox *sandbox);
    /* May come in the middle of any other step, which it must abandon, but never from within a
     * call that the back end makes. Frees what `state` holds; ends with sandbox_destroyed(). */
    void (*destroy)(struct sandbox *sandbox);
};

/* Ends a step. A failure may be reported at any time, even by a sandbox that is idle. All of these
 * do nothing once the call is over. */
void sandbox_step_done(struct sandbox *sandbox, const struct error *failure);
PRINTF_LIKE(2) void sandbox_fail(struct sandbox *sandbox, const char *format, ...);
/* A failure, which may be NULL, is logged. */
void sandbox_destroyed(struct sandbox *sandbox, const struct error *failure);

/* Past the output limit, this ends the call. */
void sandbox_output(struct sandbox *sandbox, bool is_stderr, const void *bytes, size_t length);
/* Ends the `run` step. */
void sandbox_exited(struct sandbox *sandbox, enum execution_ending ending, int exit_code);
/* Flags the call, raises an alert and ends the sandbox. */
void sandbox_escape_sign(struct sandbox *sandbox, const char *what);
/* Adds the NAME=VALUE strings that the command is to get. */
void sandbox_environment(const struct sandbox *sandbox, struct strlist *environment);

#endif
