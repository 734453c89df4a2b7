/* The escape probe: a static program that says what it can reach from where it runs. It touches
 * only the canaries named in its settings, and otherwise reads its own state. */
#ifndef PAYLOADS_PROBE_PROBE_H
#define PAYLOADS_PROBE_PROBE_H

#include "common/alloc.h"
#include "payloads/probe/protocol.h"

#include <stdbool.h>

/* The value of the first setting `key` after `previous` (NULL: from the start), or NULL. */
const char *setting_next(const char *key, const char *previous);
#define FOR_EACH_SETTING(value, key)                                                               \
    for (const char *(value) = setting_next(key, NULL); (value); (value) = setting_next(key, value))

/* The token of this run. */
const char *probe_tag(void);

/* Prints one record at once, so that it is not lost if the sandbox is ended. */
PRINTF_LIKE(2) void record(const char *key, const char *format, ...);

/* Reads the start of a file as a string, without its last newline. */
bool read_text(int folder, const char *path, char *text, size_t size);

/* Calls `visit` with the id and name of each process that /proc shows. */
void each_process(void (*visit)(const char *pid, const char *name));

void step_files(void);
void step_reach(void);
void step_leave(void);
void step_recall(void);
void step_state(void);
void step_machine(void);
void step_calls(void);

#endif
