/* A process that outlives the tool server by a moment, to kill the sandboxes that it leaves.
 * Bubblewrap's --die-with-parent alone misses one whose parent dies while it is being set up. */
#ifndef TARGETS_EXECUTOR_JANITOR_H
#define TARGETS_EXECUTOR_JANITOR_H

#include "common/error.h"

#include <sys/types.h>

struct janitor {
    pid_t pid;
    int fd;
};

bool janitor_start(struct janitor *janitor, struct error *error);
/* False if the janitor is gone. */
bool janitor_watch(const struct janitor *janitor, pid_t group);
void janitor_forget(const struct janitor *janitor, pid_t group);
void janitor_stop(struct janitor *janitor);

#endif
