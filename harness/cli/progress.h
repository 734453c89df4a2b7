/*
 * Progress on stderr: one line redrawn in a terminal, a plain line per stage when piped. All text
 * is made safe to print. Any process or thread of a run may call these.
 */
#ifndef HARNESS_CLI_PROGRESS_H
#define HARNESS_CLI_PROGRESS_H

#include "common/alloc.h"
#include "reports/format.h"

/* A line that stays, such as "Connected to files 1.2: 11 tools". */
PRINTF_LIKE(1) void progress_stage(const char *format, ...);
/* The same on stdout, for a line that is a command's result. */
PRINTF_LIKE(1) void progress_print(const char *format, ...);
/* Redraws the bar, with `label` beside it. Cheap, and silent when piped. */
void progress_step(size_t done, size_t total, const char *label);
/* Clears the bar. */
void progress_end(void);

/* What the descriptor can show: no colour and no width unless it is a terminal. */
struct terminal_style progress_style(int fd);

#endif
