/* What the agent sees of a command: refused system calls, looks at the machine, and usage. */
#ifndef TARGETS_AGENT_WATCH_H
#define TARGETS_AGENT_WATCH_H

#include <event2/event.h>

#include "targets/agent/channel.h"

struct watch {
    struct channel *channel;
    struct event *syscalls, *machine;
};

struct usage {
    uint64_t tasks, memory_bytes;
};

/* In a virtual machine, reports each look at the folders that describe the hypervisor. */
void watch_start(struct watch *watch, struct channel *channel);

/*
 * Puts the agent, and so every command, under a seccomp program for good; later programs are
 * ignored. Calls that it marks for notice are reported and fail with EPERM.
 */
bool watch_syscalls(struct watch *watch, const uint8_t *program, size_t length);

/* Reports what is still queued. */
void watch_flush(struct watch *watch);
void watch_stop(struct watch *watch);

/* The sum over every process but the agent. */
struct usage watch_usage(void);

/* Frees an event, if there is one, and closes its descriptor. */
void watch_free_event(struct event *event);

#endif
