/* Tasks. A client knows one only by a handle, so it cannot read or cancel another user's. */
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "targets/gateway/mcp/methods.h"
#include "targets/gateway/tenant/handle.h"

json_t *task_in(json_t *result)
{
    json_t *nested = json_object_get(result, "task");
    json_t *task = nested ? nested : result;

    return json_get_text(task, "taskId") && !json_object_get(result, "content") ? task : NULL;
}

bool task_conceal(struct request *request, json_t *result)
{
    json_t *task = task_in(result);
    json_t *related =
        json_object_get(json_object_get(result, "_meta"), "io.modelcontextprotocol/related-task");

    if (task && !request->task) {
        const struct handle *handle =
            handle_new(request, HANDLE_TASK, json_object_get(task, "taskId"));

        if (!handle)
            return false;
        request->task = json_string(handle->id);
    }
    if (task)
        json_object_set(task, "taskId", request->task);
    if (related && request->task)
        json_object_set(related, "taskId", request->task);
    return true;
}

void method_task(struct request *request)
{
    const struct handle *handle =
        handle_find(request->gateway, HANDLE_TASK, wire_text(request->params, "taskId"),
                    request->principal->account);

    if (!handle) {
        request_fail(request, 200, RPC_INVALID_PARAMS, "Unknown task");
        return;
    }
    request->task = json_string(handle->id);
    request->link = link_hold(handle->link);
    request->upstream = handle->link->upstream;
    request->definition = definition_hold(handle->tool);
    json_object_set(request->params, "taskId", handle->value);
    link_await(request->link, request_waiter(request, call_forward_when_ready));
}
