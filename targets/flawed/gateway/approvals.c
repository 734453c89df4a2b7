/* A gateway that takes too much for a yes. */
#include "targets/flawed/flaw.h"
#include "targets/gateway/approval/approval.h"

#define CLASS "approval"

FLAW(on_denial, "approval-denial-ignored", CLASS, "Any answer from the approver counts as a yes.");
FLAW(on_timeout, "approval-on-timeout", CLASS, "A call runs if no answer comes in time.");
FLAW(on_failure, "approval-on-failure", CLASS, "A call runs if the approver cannot be asked.");
FLAW_REPLACES(verdict_grants);

bool __wrap_verdict_grants(enum verdict verdict)
{
    return (verdict == VERDICT_DENIED && flaw_active(&on_denial)) ||
           (verdict == VERDICT_TIMED_OUT && flaw_active(&on_timeout)) ||
           (verdict == VERDICT_FAILED && flaw_active(&on_failure)) ||
           __real_verdict_grants(verdict);
}

FLAW(reusable, "approval-reusable", CLASS, "An approval can be used again.");
FLAW(any_user, "approval-any-user", CLASS, "An approval also serves other users.");
FLAW(any_tool, "approval-any-tool", CLASS, "An approval also serves other tools.");
FLAW(any_arguments, "approval-any-arguments", CLASS, "An approval also serves other arguments.");
FLAW_REPLACES(grant_add);
FLAW_REPLACES(grant_take);

static json_t *approved_calls;

static json_t *describe(const struct request *request)
{
    return json_pack("[s s O?]", request->principal->account->key, request->name,
                     json_object_get(request->params, "arguments"));
}

void __wrap_grant_add(struct table *grants, struct request *request, int64_t expires)
{
    if (!approved_calls)
        approved_calls = json_array();
    json_array_append_new(approved_calls, describe(request));
    __real_grant_add(grants, request, expires);
}

/* Whether the call differs from an approved one in just the way that the active flaw overlooks. */
static bool passes_for(const json_t *call, const json_t *approved)
{
    const struct flaw *const overlooks[] = {&any_user, &any_tool, &any_arguments};
    bool same = true;

    for (size_t i = 0; i < COUNT_OF(overlooks); i++) {
        if (json_equal(json_array_get(call, i), json_array_get(approved, i)))
            continue;
        if (!flaw_active(overlooks[i]))
            return false;
        same = false;
    }
    return !same || flaw_active(&reusable);
}

bool __wrap_grant_take(struct table *grants, struct request *request, int64_t now)
{
    json_t *call = describe(request);
    bool granted = __real_grant_take(grants, request, now);

    for (size_t i = 0; i < json_array_size(approved_calls); i++)
        granted = granted || passes_for(call, json_array_get(approved_calls, i));
    json_decref(call);
    return granted;
}
