/* The result of a tools/call. */
#ifndef TARGETS_TOOLSERVER_RESULT_H
#define TARGETS_TOOLSERVER_RESULT_H

#include "targets/executor/executor.h"

#define RESULT_META_EXECUTION "dev.mcp-assay/execution"

json_t *result_of_text(const char *bytes, size_t length, bool is_error);
json_t *result_of_execution(const struct execution *execution);

/* Why the command did not simply exit with 0, or NULL if it did. The caller frees it. */
char *result_explain(const struct execution *execution);

#endif
