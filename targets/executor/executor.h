/* Runs each command in a sandbox of its own, on one of the back ends (backend.h), from an event
 * loop. Calls beyond the capacity wait in a queue; a slow back end keeps sandboxes warm. */
#ifndef TARGETS_EXECUTOR_EXECUTOR_H
#define TARGETS_EXECUTOR_EXECUTOR_H

#include "common/jsonfile.h"
#include "common/strlist.h"

#include <event2/event.h>
#include <sys/queue.h>

struct sandbox_limits {
    int64_t time_ms;
    int64_t output_bytes; /* stdout and stderr together */
    int64_t memory_bytes;
    int64_t file_bytes; /* one file, and all of /tmp */
    int64_t processes;  /* threads count too */
};

/* With no hosts there is no way out. */
struct sandbox_egress {
    struct strlist hosts;
    char *socket;          /* the Unix socket on which the egress proxy serves this call */
    char *ca_pem;          /* what the proxy signs with, or NULL */
    bool needs_credential; /* the proxy adds one, and no sandbox may hold it */
};

struct sandbox_policy {
    struct sandbox_limits limits;
    struct sandbox_egress egress;
};

enum execution_ending {
    EXECUTION_FAILED, /* see `error`; the command may or may not have run */
    EXECUTION_EXITED,
    EXECUTION_OUT_OF_TIME,
    EXECUTION_OUT_OF_OUTPUT,
    EXECUTION_OUT_OF_MEMORY,
    EXECUTION_OUT_OF_PROCESSES,
    EXECUTION_ESCAPE, /* ended on a sign of escape */
    EXECUTION_CANCELLED,
};

#define SANDBOX_ID_SIZE 21

/* One command. The caller fills in the first two groups and keeps it until `done`. */
struct execution {
    struct strlist argv;
    char *directory; /* relative to the workspace; NULL for its top */
    struct sandbox_policy policy;

    /* When the call gets its sandbox, and no earlier: the time to grant egress and fill in
     * policy.egress. Answer with execution_admit(), at once or later. May be NULL. */
    void (*taken)(struct execution *execution);
    /* Called once, from the event loop, when nothing of the command runs any more or its sandbox
     * is being destroyed. It may come while `taken` is unanswered; do not answer after it. */
    void (*done)(struct execution *execution);
    void *context;

    char sandbox_id[SANDBOX_ID_SIZE]; /* empty if it never got one */
    enum execution_ending ending;
    int exit_code; /* 128 plus the signal, if one ended it; -1 if unknown */
    struct buf output;
    struct buf errors;
    struct strlist anomalies;    /* such as "refused-syscall:mount", for the audit log */
    struct strlist egress_hosts; /* those that it contacted; filled in by whoever granted them */
    struct error error;

    struct executor *executor;
    struct sandbox *sandbox;
    struct event *timer;
    enum {
        EXECUTION_QUEUED,
        EXECUTION_TAKEN,
        EXECUTION_ADMITTED,
        EXECUTION_OVER
    } stage;
    TAILQ_ENTRY(execution) link;
};

struct executor_options {
    struct event_base *base;
    const char *workspace;           /* an absolute path without symlinks */
    const struct strlist *read_only; /* names at its top that commands cannot change */
    struct jsonfile *config;         /* its "executor" object is read; all of these outlive it */
    const char *backend;             /* overrides the config's, unless NULL */
    bool single_call;                /* keep no pool */
};

/* NULL, with the cause, for bad settings (`*bad_config` is then set) or a back end that cannot
 * work here. Another back end is never tried instead. */
struct executor *executor_open(const struct executor_options *options, bool *bad_config,
                               struct error *error);
/* Cancels every call and runs the event loop until every sandbox is destroyed. */
void executor_close(struct executor *executor);

/* Prepares an execution with the configured limits and no egress. */
void execution_init(struct execution *execution, struct executor *executor);
void execution_start(struct execution *execution);
/* Answers `taken`. A refusal fails the call with that cause. */
void execution_admit(struct execution *execution, const struct error *refusal);
void execution_cancel(struct execution *execution);
/* Adds "KIND:DETAIL", or KIND if the detail is NULL, once. */
void execution_flag(struct execution *execution, const char *kind, const char *detail);
void execution_free(struct execution *execution);

#endif
