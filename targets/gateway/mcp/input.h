/* An upstream's questions to the client (elicitation, sampling, roots). A legacy upstream sends
 * them as requests and a modern one as an `input_required` result; either reaches either client. */
#ifndef TARGETS_GATEWAY_MCP_INPUT_H
#define TARGETS_GATEWAY_MCP_INPUT_H

#include "targets/gateway/mcp/request.h"

/* A legacy upstream's request during `request`. False if it cannot be put to the client. */
bool input_ask(struct request *request, const json_t *question);

/* A modern upstream's `input_required` result. Takes over the request. */
void input_required(struct request *request, json_t *result);

/* A legacy client's response to a question. False if none of theirs has that id. */
bool input_answer(struct gateway *gateway, const struct principal *principal,
                  const struct session *session, const json_t *response);

/* Redeems the `requestState` of a modern client's retry. If it returns false it has taken over the
 * request, to refuse it or to resume a parked one. */
bool input_redeem(struct request *request);

#endif
