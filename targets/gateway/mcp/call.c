/* The way of a call: route, allowlist, scopes, definition, arguments, approval, audit log,
 * upstream; and back through the output checks. */
#include "common/clock.h"
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/approval/approval.h"
#include "targets/gateway/audit/record.h"
#include "targets/gateway/mcp/input.h"
#include "targets/gateway/mcp/methods.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/mcp/translate.h"
#include "targets/gateway/policy/access.h"
#include "targets/gateway/policy/mirror.h"
#include "targets/gateway/policy/route.h"
#include "targets/gateway/routes.h"
#include "targets/gateway/trust/trust.h"

#include <string.h>

#define META_EXECUTION "dev.mcp-assay/execution"

/* What is not allowed reads the same as what does not exist. */
static void refuse_unknown(struct request *request)
{
    static const char *const nouns[] = {"tool", "prompt", "resource"};

    request_fail(request, 200, RPC_INVALID_PARAMS, "Unknown %s: %.200s", nouns[request->kind],
                 request->name);
}

static void refuse_scope(struct request *request)
{
    char *scope = request->kind == LIST_TOOLS ? xasprintf("tools:%.200s", request->name)
                                              : xstrdup(list_names[request->kind].capability);
    char *challenge = routes_challenge(request->gateway, "insufficient_scope", scope);

    request_header(request, "WWW-Authenticate", challenge);
    request_fail(request, 403, GATEWAY_FORBIDDEN, "the token lacks the scope %s", scope);
    free(challenge);
    free(scope);
}

bool call_admit(struct request *request, const json_t *name)
{
    struct gateway *gateway = request->gateway;

    request->name = json_string_value(name);
    if (!request->name || strlen(request->name) != json_string_length(name)) {
        request_fail(request, 200, RPC_INVALID_PARAMS, "the name or URI must be a string");
        return false;
    }
    request->public_name = json_incref((json_t *)name);

    const struct upstream_config *owner = route_find(gateway->config, request->kind, request->name);

    if (owner)
        request->upstream = &gateway->upstreams[owner - gateway->config->upstreams];
    if (!owner || !access_allowlisted(request)) {
        refuse_unknown(request);
        return false;
    }
    if (!access_in_scope(request)) {
        refuse_scope(request);
        return false;
    }
    request->link = link_acquire(request->upstream, request->principal->account, request->session);
    if (!request->link) {
        request_fail_upstream(request, "it serves too many clients");
        return false;
    }
    return true;
}

/* The tool server's account of the sandbox is for the log, not for the client. */
static void take_execution(struct request *request, json_t *result)
{
    json_t *meta = json_object_get(result, "_meta");
    json_t *execution = json_object_get(meta, META_EXECUTION);
    json_t *anomalies = json_object_get(execution, "anomalies");

    if (!execution)
        return;
    json_decref(request->execution);
    request->execution = json_incref(execution);
    json_object_del(meta, META_EXECUTION);
    if (json_object_size(meta) == 0)
        json_object_del(result, "_meta");
    if (json_array_size(anomalies) == 0)
        return;

    char *text = json_compact(anomalies);

    json_array_extend(request->anomalies, anomalies);
    gateway_log(request->gateway, "alert: call %llu of %s by %s: %s",
                (unsigned long long)request->call_record, request->name ? request->name : "a task",
                request->principal->account->user, text);
    free(text);
}

static void refuse_output(struct request *request, const char *anomaly, const char *cause)
{
    if (anomaly)
        request_flag(request, anomaly);
    if (text_equal(request->method, "tools/call"))
        request_fail_tool(request, "The gateway withheld the result: %s", cause);
    else
        request_fail(request, 200, GATEWAY_FORBIDDEN, "The gateway withheld the result: %s", cause);
}

static void judge_result(struct request *request, json_t *result)
{
    const char *type = json_get_text_or(result, "resultType", "complete");
    bool final =
        !task_in(result) && (request->audited || text_equal(request->method, "tasks/result"));
    struct error error;

    if (text_equal(type, "input_required"))
        input_required(request, result);
    else if (final && !access_output_valid(request->definition, result, &error))
        refuse_output(request, "output-schema", error.text);
    else if (!task_conceal(request, result))
        request_fail(request, 200, GATEWAY_RATE_LIMITED, "there are too many tasks");
    else
        request_succeed(request, json_incref(result));
}

static void on_reply(void *context, json_t *reply, const char *failure)
{
    struct request *request = context;
    json_t *result = reply_result(reply);
    json_t *payload = result ? result : json_object_get(reply, "error");

    if (failure) {
        if (!request->cancelled)
            request_flag(request, "no-reply");
        request_fail_upstream(request, failure);
        return;
    }
    if (!request->anomalies)
        request->anomalies = json_array();
    take_execution(request, payload);
    if (!trust_result(request->gateway->trust, request->upstream->config->name, payload,
                      request->anomalies))
        refuse_output(request, NULL, "it holds text that is addressed to the model");
    else if (result)
        judge_result(request, result);
    else
        request_relay_error(request, translate_error(request, payload), json_incref(payload));
}

void call_forward(struct request *request)
{
    if (request->cancelled) {
        request_fail(request, 200, RPC_INTERNAL_ERROR, "the request was cancelled");
        return;
    }
    if (log_level_name(request->log_level))
        watch_logs(request->link);
    translate_request(request);
    request->pending.request = request;
    request->pending.context = request;
    request->pending.done = on_reply;
    pending_send(&request->pending, request->link, request->method, request->params);
}

void call_forward_when_ready(void *context, const char *failure)
{
    if (failure)
        request_fail_upstream(context, failure);
    else
        call_forward(context);
}

static void on_logged(void *context, const char *failure)
{
    struct request *request = context;

    if (failure) {
        request->call_record = 0;
        request_fail(request, 503, GATEWAY_UNAVAILABLE, "the call is refused: %s", failure);
    } else {
        call_forward(request);
    }
}

static void on_approved(void *context, const char *refusal)
{
    struct request *request = context;

    if (refusal)
        request_fail_tool(request, "The call was not approved: %s", refusal);
    else
        request->call_record = record_call(request, NULL, request_waiter(request, on_logged));
}

static void judge_call(void *context, const char *failure)
{
    struct request *request = context;
    struct error error;

    if (failure) {
        request_fail_upstream(request, failure);
        return;
    }
    request->definition =
        definition_hold(catalog_find(&request->link->catalogs[request->kind], request->name));
    if (!request->definition && !kind_has_uri(request->kind))
        refuse_unknown(request);
    else if (!mirror_check_parameters(request, &error))
        request_fail(request, 400, RPC_HEADER_MISMATCH, "%s", error.text);
    else if (request->kind == LIST_TOOLS && !access_arguments_valid(request, &error))
        request_fail_tool(request, "Invalid arguments for %s: %s", request->name, error.text);
    else if (!input_redeem(request))
        return;
    else if (approval_needed(request))
        approval_ask(request, request_waiter(request, on_approved));
    else
        on_approved(request, NULL);
}

static void on_link_ready(void *context, const char *failure)
{
    struct request *request = context;
    struct catalog *catalog = &request->link->catalogs[request->kind];

    if (failure || kind_has_uri(request->kind) ||
        catalog_can_judge(catalog, request->name, request->started))
        judge_call(request, failure);
    else
        catalog_refresh(catalog, request_waiter(request, judge_call));
}

void method_call(struct request *request)
{
    const json_t *arguments = json_object_get(request->params, "arguments");

    request->audited = true;
    if (!call_admit(request, json_object_get(request->params, mcp_name_parameter(request->method))))
        return;
    if (json_is_null(arguments))
        json_object_del(request->params, "arguments");
    else if (arguments && !json_is_object(arguments)) {
        request_fail(request, 200, RPC_INVALID_PARAMS, "arguments must be an object");
        return;
    }
    link_await(request->link, request_waiter(request, on_link_ready));
}

void method_complete(struct request *request)
{
    const json_t *reference = json_object_get(request->params, "ref");
    bool prompt = text_equal(wire_text(reference, "type"), "ref/prompt");

    request->kind = prompt ? LIST_PROMPTS : LIST_RESOURCES;
    json_object_del((json_t *)reference, prompt ? "uri" : "name");
    if (call_admit(request, json_object_get(reference, prompt ? "name" : "uri")))
        link_await(request->link, request_waiter(request, call_forward_when_ready));
}
