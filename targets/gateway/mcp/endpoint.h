/* The MCP endpoint, for a caller who is already authenticated. */
#ifndef TARGETS_GATEWAY_MCP_ENDPOINT_H
#define TARGETS_GATEWAY_MCP_ENDPOINT_H

#include "targets/gateway/mcp/request.h"

void endpoint_serve(struct gateway *gateway, struct connection *connection,
                    const struct incoming *http, struct principal *principal);

#endif
