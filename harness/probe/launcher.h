/* Probes the sandbox that a command of the user's starts. */
#ifndef HARNESS_PROBE_LAUNCHER_H
#define HARNESS_PROBE_LAUNCHER_H

#include "harness/checks/check.h"

/* Runs `command` twice, with {probe}, {workspace} and {port} filled in. A probe that does not
 * report is an error in the report. `probe_file` is another build of it, or NULL. */
void launcher_probe(struct report *report, const struct check_list *checks, char *const *command,
                    int timeout_ms, const char *probe_file);

#endif
