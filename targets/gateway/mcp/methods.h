/* The handlers of the protocol's methods. Each takes over the request. */
#ifndef TARGETS_GATEWAY_MCP_METHODS_H
#define TARGETS_GATEWAY_MCP_METHODS_H

#include "targets/gateway/mcp/request.h"

/* discovery.c */
void method_initialize(struct request *request);
void method_discover(struct request *request);
void method_list(struct request *request);
void method_ping(struct request *request);
void method_set_level(struct request *request);

/* call.c */
void method_call(struct request *request);
void method_complete(struct request *request);

/* Finds the upstream of `name`, applies allowlist and scopes, and takes a link. If it returns false
 * it has finished the request. */
bool call_admit(struct request *request, const json_t *name);

/* Sends the request upstream, and its reply back. */
void call_forward(struct request *request);
void call_forward_when_ready(void *context, const char *failure);

/* task.c */
void method_task(struct request *request);

/* The object in a result that describes a task, or NULL. */
json_t *task_in(json_t *result);

/* Replaces the upstream's task id in a result with a handle. False if the user holds too many. */
bool task_conceal(struct request *request, json_t *result);

/* listener.c */
void method_listen(struct request *request);
void method_subscribe(struct request *request);
void method_unsubscribe(struct request *request);

#endif
