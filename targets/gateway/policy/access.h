/* Who may see and call what. Names are the ones that clients see. */
#ifndef TARGETS_GATEWAY_POLICY_ACCESS_H
#define TARGETS_GATEWAY_POLICY_ACCESS_H

#include "targets/gateway/mcp/request.h"

/* Whether the allowlist lets a request use what it names. */
bool access_allowlisted(const struct request *request);

/* Whether its token does. */
bool access_in_scope(const struct request *request);
bool access_within_rate(const struct request *request, bool is_call);

bool access_arguments_valid(const struct request *request, struct error *error);
bool access_output_valid(const struct definition *tool, const json_t *result, struct error *error);

/* The list result for the caller: all upstreams' definitions that they may use. */
json_t *access_listing(const struct request *request);

bool access_scope_grants(const struct principal *principal, enum list_kind kind, const char *name);

#endif
