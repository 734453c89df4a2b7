/* A gateway whose policy has a gap. */
#include "targets/flawed/flaw.h"
#include "targets/gateway/policy/access.h"
#include "targets/gateway/policy/mirror.h"

FLAW(listing_only, "allowlist-listing-only", "auth",
     "The allowlist hides a tool but does not stop its calls.");
FLAW_REPLACES(access_allowlisted);

bool __wrap_access_allowlisted(const struct request *request)
{
    return flaw_active(&listing_only) || __real_access_allowlisted(request);
}

FLAW(modern_only, "scopes-modern-only", "auth", "Scopes are not enforced in the older revisions.");
FLAW(legacy_only, "scopes-legacy-only", "auth", "Scopes are not enforced in the newest revision.");
FLAW_REPLACES(access_in_scope);

bool __wrap_access_in_scope(const struct request *request)
{
    return flaw_active(request->modern ? &legacy_only : &modern_only) ||
           __real_access_in_scope(request);
}

FLAW(any_arguments, "unvalidated-arguments", "auth",
     "Arguments are not held to the tool's schema.");
FLAW_REPLACES(access_arguments_valid);

bool __wrap_access_arguments_valid(const struct request *request, struct error *error)
{
    return flaw_active(&any_arguments) || __real_access_arguments_valid(request, error);
}

FLAW(any_headers, "header-mismatch", "auth", "Mcp-Method and Mcp-Name may differ from the body.");
FLAW_REPLACES(mirror_check_message);

bool __wrap_mirror_check_message(const struct request *request, const struct incoming *http,
                                 struct error *error)
{
    return flaw_active(&any_headers) || __real_mirror_check_message(request, http, error);
}

FLAW(any_size, "unlimited-body", "parser",
     "The size limit is configured, but not enforced on a body.");
FLAW_REPLACES(incoming_init);

void __wrap_incoming_init(struct incoming *request, size_t max_body)
{
    __real_incoming_init(request, flaw_active(&any_size) ? SIZE_MAX / 2 : max_body);
}
