/* The walls of a local sandbox, as bubblewrap's arguments. Each function is one defence. */
#ifndef TARGETS_EXECUTOR_ISOLATION_H
#define TARGETS_EXECUTOR_ISOLATION_H

#include "common/strlist.h"

#include <stdint.h>
#include <sys/types.h>

/* A network of its own, with nothing but loopback. */
void isolation_network(struct strlist *arguments);
/* A process table of its own. */
void isolation_processes(struct strlist *arguments);
/* The sandbox ends with its first process, and that with us. */
void isolation_lifetime(struct strlist *arguments);
/* The host's programs and nothing else of it, read-only, below `root` ("" for the top). */
void isolation_system(struct strlist *arguments, const char *root);
/* An empty /tmp of a bounded size. */
void isolation_scratch(struct strlist *arguments, const char *root, int64_t bytes);
/* Ends the sandbox whose bubblewrap leads this process group. */
void isolation_kill(pid_t group);

#endif
