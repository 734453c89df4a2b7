/* How a command was called, stored with each finding so that `replay` can call it again. */
#ifndef HARNESS_CLI_INVOCATION_H
#define HARNESS_CLI_INVOCATION_H

#include "common/options.h"
#include "reports/report.h"

/* {"folder", "arguments"}: the words after "mcp-assay", from the options as they were parsed. Those
 * of the gate, and those that only divide the work, are left out. */
json_t *invocation_record(const struct command_line *line);
/* Stores it as evidence.replay in every finding, with credentials redacted. */
void invocation_attach(const json_t *invocation, struct report *report);

/* Redacts the value of each "Name: value" or "NAME=value" whose name suggests a credential. */
void redact_credentials(struct report *report, char *const *settings);

#endif
