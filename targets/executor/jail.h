/* What the local back ends share. Each starts bubblewrap with the same view of the host, and in it
 * a program that leads to our agent on its standard input: the agent itself, runsc or QEMU. */
#ifndef TARGETS_EXECUTOR_JAIL_H
#define TARGETS_EXECUTOR_JAIL_H

#include "common/process.h"
#include "targets/executor/guest.h"
#include "targets/executor/janitor.h"

/* Where runsc and QEMU find the guest's file system. */
#define JAIL_GUEST_ROOT "/guest"
#define JAIL_AGENT "/.assay-agent"
#define JAIL_MAX_FILES 2

/* A back end's state. */
struct jail {
    const struct backend_options *options;
    char *program;
    char *agent;
    struct strlist arguments;  /* bubblewrap's; the back end adds its own, then calls jail_finish */
    struct strlist command;    /* what runs inside */
    int files[JAIL_MAX_FILES]; /* each sandbox gets its own reader of these, from descriptor 4 */
    size_t file_count;
    struct buf filter;
    struct janitor janitor;
};

/* A sandbox's state. */
struct cell {
    struct guest guest;
    struct process process;
    struct event *child_signal;
};

/* Reads the back end's `settings`. `root` is "" or JAIL_GUEST_ROOT, and `user` the uid inside. */
struct jail *jail_open(struct backend_options *options, const struct field *settings,
                       const char *root, const char *user, struct error *error);
/* Shows a program of the host in the jail, and starts the command with it. */
bool jail_set_program(struct jail *jail, const char *name, const char *package,
                      struct error *error);
/* Adds a file that cannot change any more, and gives its descriptor in the jail, or -1. */
int jail_add_file(struct jail *jail, const void *bytes, size_t length, struct error *error);
/* Returns the jail if `ok` and all is well; otherwise closes it and returns NULL. */
struct jail *jail_finish(struct jail *jail, bool ok, struct error *error);

/* Steps for struct backend. */
void jail_close(void *backend_state);
void jail_create(struct sandbox *sandbox);
void jail_run(struct sandbox *sandbox);
void jail_destroy(struct sandbox *sandbox);

#define JAIL_BACKEND_STEPS                                                                         \
    .sandbox_size = sizeof(struct cell), .poolable = true, .close = jail_close,                    \
    .create = jail_create, .run = jail_run, .destroy = jail_destroy

#endif
