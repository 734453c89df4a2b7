/* Which upstream a name belongs to. It follows from the config alone, so no upstream can take over
 * another's name by listing it. */
#ifndef TARGETS_GATEWAY_POLICY_ROUTE_H
#define TARGETS_GATEWAY_POLICY_ROUTE_H

#include "targets/gateway/config/config.h"

/* The upstream with the longest prefix of a tool's or prompt's name, or the first that allows a
 * resource's URI. NULL if there is none. */
const struct upstream_config *route_find(const struct config *config, enum list_kind kind,
                                         const char *name);
bool route_owns(const struct config *config, const struct upstream_config *upstream,
                enum list_kind kind, const char *name);

/* Whether the allowlist of the upstream that owns a name has it. */
bool route_allows(const struct upstream_config *upstream, enum list_kind kind, const char *name);

bool glob_matches(const char *glob, const char *text);
bool globs_match(const json_t *globs, const char *text);

#endif
