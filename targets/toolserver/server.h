/* MCP over standard input and output, in both eras of the protocol. */
#ifndef TARGETS_TOOLSERVER_SERVER_H
#define TARGETS_TOOLSERVER_SERVER_H

#include "common/mcp/lines.h"
#include "targets/toolserver/request.h"
#include "targets/toolserver/tool.h"

struct server {
    struct config *config;
    struct event_base *base;
    struct executor *executor;

    struct event *input;
    struct line_reader lines;
    bool initialized;
    bool input_ended;
    LIST_HEAD(, call) calls;
};

/* Serves until the input has ended and every call is answered, or the loop is broken. The caller
 * has set the first three fields, and closes the executor while the server is still there. */
void server_run(struct server *server);

/* Both take their last argument, which for an error may be NULL. */
void server_send_result(struct server *server, json_t *id, bool modern, json_t *result);
void server_send_error(struct server *server, json_t *id, int code, const char *message,
                       json_t *data);
void server_stop_if_done(struct server *server);

void call_start(struct server *server, const struct request *request);
void call_cancel(struct server *server, const json_t *id);

#endif
