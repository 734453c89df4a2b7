/* A tools/call, from its request to its reply. */
#include "common/mcp/protocol.h"
#include "targets/toolserver/result.h"
#include "targets/toolserver/server.h"

#include <string.h>

static void finish(struct call *call, json_t *result)
{
    struct server *server = call->server;

    if (result)
        server_send_result(server, call->id, call->modern, result);
    LIST_REMOVE(call, link);
    execution_free(&call->execution);
    buf_free(&call->text);
    json_decref(call->arguments);
    json_decref(call->id);
    free(call);
    server_stop_if_done(server);
}

static void on_taken(struct execution *execution)
{
    struct call *call = execution->context;
    struct error error;
    bool granted = egress_lease_take(&call->lease, &call->config->egress, execution, &error);

    execution_admit(execution, granted ? NULL : &error);
}

static void on_executed(struct execution *execution)
{
    struct call *call = execution->context;

    egress_lease_end(&call->lease, execution);
    finish(call, execution->ending == EXECUTION_CANCELLED ? NULL : result_of_execution(execution));
}

static struct call *call_new(struct server *server, const struct request *request,
                             const struct tool *tool)
{
    struct call *call = xmalloc(sizeof(*call));

    *call = (struct call){
        .config = server->config,
        .tool = tool,
        .arguments = json_incref(json_object_get(request->params, "arguments")),
        .server = server,
        .id = json_incref(request->id),
        .modern = request->revision,
    };
    execution_init(&call->execution, server->executor);
    egress_hosts(&server->config->egress, tool->name, &call->execution.policy.egress.hosts);
    call->execution.taken = call->execution.policy.egress.hosts.count > 0 ? on_taken : NULL;
    call->execution.done = on_executed;
    call->execution.context = call;
    call->text = BUF_INIT((size_t)call->execution.policy.limits.output_bytes);
    LIST_INSERT_HEAD(&server->calls, call, link);
    return call;
}

void call_start(struct server *server, const struct request *request)
{
    const struct tool *tool = tool_find(request_text(request->params, "name"));
    struct error error;

    if (!tool || !strlist_contains(&server->config->tools, tool->name)) {
        server_send_error(server, request->id, RPC_INVALID_PARAMS, "unknown tool", NULL);
        return;
    }

    struct call *call = call_new(server, request, tool);

    if (!tool_check_arguments(tool, call->arguments, &error) || !tool->handle(call, &error))
        finish(call, result_of_text(error.text, strlen(error.text), true));
    else if (call->execution.argv.count == 0)
        finish(call, result_of_text(buf_text(&call->text), call->text.length, false));
    else
        execution_start(&call->execution);
}

void call_cancel(struct server *server, const json_t *id)
{
    struct call *call;

    LIST_FOREACH (call, &server->calls, link)
        if (json_equal(call->id, id))
            execution_cancel(&call->execution);
}
