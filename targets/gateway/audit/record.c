#include "targets/gateway/audit/record.h"

#include "common/clock.h"
#include "targets/gateway/audit/audit.h"

static uint64_t begin(const struct request *request, const char *event)
{
    static const char *const subjects[] = {"tool", "prompt", "resource"};
    struct audit *audit = request->gateway->audit;
    uint64_t number = audit_begin(audit, event);

    audit_text(audit, "user", request->principal->account->user);
    audit_value(audit, subjects[request->kind], request->public_name, request->principal->token);
    return number;
}

uint64_t record_call(const struct request *request, const json_t *denial, struct waiter *waiter)
{
    struct audit *audit = request->gateway->audit;
    const char *token = request->principal->token;
    uint64_t number = begin(request, "call");

    audit_text(audit, "upstream", request->upstream ? request->upstream->config->name : NULL);
    audit_value(audit, "arguments", json_object_get(request->params, "arguments"), token);
    audit_text(audit, "decision", denial ? "deny" : "allow");
    audit_value(audit, "reason", denial, token);
    audit_value(audit, "approved", request->approved ? json_true() : NULL, NULL);
    audit_end(audit, waiter);
    return number;
}

void record_result(const struct request *request, bool failed, struct waiter *waiter)
{
    static const char *const facts[] = {"sandbox", "exitCode", "egressHosts"};
    struct audit *audit = request->gateway->audit;
    const char *token = request->principal->token;

    begin(request, "result");
    audit_number(audit, "call", (int64_t)request->call_record);
    audit_text(audit, "outcome", request->cancelled ? "cancelled" : failed ? "error" : "ok");
    audit_number(audit, "durationMs", clock_ms() - request->started);
    for (size_t i = 0; request->execution && i < COUNT_OF(facts); i++)
        audit_value(audit, facts[i], json_object_get(request->execution, facts[i]), token);
    if (json_array_size(request->anomalies) > 0)
        audit_value(audit, "anomalies", request->anomalies, token);
    audit_end(audit, waiter);
}

void record_approval(const struct request *request, const char *id, const char *verdict)
{
    struct audit *audit = request->gateway->audit;

    begin(request, "approval");
    audit_text(audit, "id", id);
    audit_text(audit, "digest", request->binding);
    audit_text(audit, "verdict", verdict);
    audit_end(audit, NULL);
}
