/* The gateway's HTTP routes, and what a request must pass to reach them. */
#ifndef TARGETS_GATEWAY_ROUTES_H
#define TARGETS_GATEWAY_ROUTES_H

#include "targets/gateway/gateway.h"
#include "targets/gateway/http/server.h"

void routes_on_head(void *context, struct connection *connection, const struct incoming *http);
void routes_on_body(void *context, struct connection *connection, const struct incoming *http);
void routes_on_malformed(void *context, struct connection *connection, int status,
                         const char *cause);

/* Responds with a JSON-RPC error that has no id, and notes the refusal. `user` may be NULL. */
void routes_refuse(struct gateway *gateway, struct connection *connection, const char *user,
                   int status, int code, const char *cause);

/* The same for a message that is not valid JSON-RPC, under its id if it has a usable one. */
void routes_refuse_message(struct gateway *gateway, struct connection *connection, const char *user,
                           json_t *id, const char *cause);

/* The value of WWW-Authenticate. `error` and `scope` may be NULL. The caller frees it. */
char *routes_challenge(const struct gateway *gateway, const char *error, const char *scope);

#endif
