/* Headers that mirror the body. Whatever routes on them must see what the body says. */
#ifndef TARGETS_GATEWAY_POLICY_MIRROR_H
#define TARGETS_GATEWAY_POLICY_MIRROR_H

#include "targets/gateway/mcp/request.h"
#include "targets/http/parser.h"

/* MCP-Protocol-Version, Mcp-Method and Mcp-Name: required of a modern request, and compared in any
 * request that has them. */
bool mirror_check_message(const struct request *request, const struct incoming *http,
                          struct error *error);

/* The Mcp-Param-* headers under lower-case names, or NULL if there are none. */
json_t *mirror_collect_parameters(const struct incoming *http);

/* Compares those with the arguments that the tool's schema marks. */
bool mirror_check_parameters(const struct request *request, struct error *error);

bool mirror_marks_parameters(const json_t *schema);

/* These add the headers that a modern upstream needs. */
void mirror_write_message(json_t *headers, const char *method, const json_t *params);
void mirror_write_parameters(json_t *headers, const struct request *request);

#endif
