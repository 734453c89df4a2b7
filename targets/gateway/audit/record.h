/* The audit records of a call: one with the decision, before it runs, and one when it has ended. */
#ifndef TARGETS_GATEWAY_AUDIT_RECORD_H
#define TARGETS_GATEWAY_AUDIT_RECORD_H

#include "targets/gateway/mcp/request.h"

/* `denial` is the reason, or NULL if the call is allowed. Returns the record's number. */
uint64_t record_call(const struct request *request, const json_t *denial, struct waiter *waiter);
void record_result(const struct request *request, bool failed, struct waiter *waiter);
void record_approval(const struct request *request, const char *id, const char *verdict);

#endif
