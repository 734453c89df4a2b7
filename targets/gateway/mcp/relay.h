/* What an upstream sends besides replies, and who may get it. */
#ifndef TARGETS_GATEWAY_MCP_RELAY_H
#define TARGETS_GATEWAY_MCP_RELAY_H

#include "targets/gateway/mcp/request.h"

void relay_message(struct link *link, json_t *message, struct pending *origin);

/* A notification whose params are scrubbed, and may be added to. `token` may be NULL. */
json_t *relay_clean_copy(const struct gateway *gateway, const json_t *message, const char *token);

/* The rank of an RFC 5424 level, or LOG_LEVEL_NONE; and its name, or NULL. */
int log_level_rank(const char *name);
const char *log_level_name(int rank);

#endif
