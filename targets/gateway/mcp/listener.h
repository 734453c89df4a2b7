/* Streams on which clients hear of changes: a session's GET, or `subscriptions/listen`. */
#ifndef TARGETS_GATEWAY_MCP_LISTENER_H
#define TARGETS_GATEWAY_MCP_LISTENER_H

#include "targets/gateway/mcp/request.h"

/* Replaces the session's stream. */
void listener_open(struct connection *connection, struct principal *principal,
                   struct session *session);

/* Passes a link's notification to those who asked for it and may know. */
void listeners_notify(struct link *link, const json_t *notification);

/* Ends the streams of a session, or all of them if it is NULL. */
void listeners_close(struct gateway *gateway, const struct session *session);
void listeners_tick(struct gateway *gateway, int64_t now);

#endif
