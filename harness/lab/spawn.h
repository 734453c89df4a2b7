/* Starts bubblewrap as the first process of a PID namespace of its own. When that process dies, as
 * it does with the thread that started it, the kernel kills everything below it. */
#ifndef HARNESS_LAB_SPAWN_H
#define HARNESS_LAB_SPAWN_H

#include "common/buf.h"
#include "common/process.h"

struct spawn {
    struct process process;
    int listener;  /* for the seccomp notifications of execve, or -1 */
    int processes; /* the /proc of that namespace */
};

#define SPAWN_INIT ((struct spawn){.process = PROCESS_INIT, .listener = -1, .processes = -1})
/* The processes in that /proc that are bubblewrap's own. */
#define SPAWN_OWN_PROCESSES 2

/* `options` are bubblewrap's, each ending with a NUL. They stay out of the process list. */
bool spawn_start(struct spawn *spawn, const struct buf *options, char *const *command,
                 bool filtered, struct error *error);
void spawn_kill(const struct spawn *spawn);
/* Kills, waits until no process is left, and closes every descriptor. Keeps the status. */
void spawn_end(struct spawn *spawn);

#endif
