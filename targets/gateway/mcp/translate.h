/* The differences between the client's era and the upstream's. */
#ifndef TARGETS_GATEWAY_MCP_TRANSLATE_H
#define TARGETS_GATEWAY_MCP_TRANSLATE_H

#include "targets/gateway/mcp/request.h"

/* Rewrites the request's params and builds its headers for the upstream. Nothing else of the
 * client's HTTP request goes there, least of all its token. */
void translate_request(struct request *request);
void translate_result(const struct request *request, json_t *result);

/* Returns the HTTP status that the client's era gives this error. */
int translate_error(const struct request *request, json_t *error);

/* Adds what every modern request carries. `capabilities` may be NULL. */
void translate_stamp(json_t *params, const json_t *capabilities);

/* Those of a client's capabilities that the gateway can relay. */
json_t *translate_capabilities(const json_t *capabilities);
json_t *translate_own_identity(void);

/* The static name of a legacy revision, or NULL. */
const char *translate_legacy_revision(const char *name);

#endif
