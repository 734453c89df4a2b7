/* The command's processes: started without privileges and under limits, and ended together. */
#ifndef TARGETS_AGENT_CHILD_H
#define TARGETS_AGENT_CHILD_H

#include "targets/agent/protocol.h"

struct child {
    pid_t pid;
    int fds[3]; /* the agent's ends of its standard streams, non-blocking */
};

/* Sets errno on failure. A program that cannot be run exits with 127 and says why. */
bool child_start(struct child *child, const struct agent_command *command);

/* True when the agent is PID 1, so that every other process belongs to the command. */
bool child_has_own_process_table(void);

void child_kill_all(pid_t leader);

/* Kills them all and waits until none is left. */
void child_reap_all(pid_t leader);

#endif
