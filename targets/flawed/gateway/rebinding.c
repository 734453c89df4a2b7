#include "common/text.h"
#include "targets/flawed/flaw.h"
#include "targets/gateway/policy/guard.h"

FLAW(any_page, "any-origin", "dns-rebinding", "Neither Host nor Origin is checked.", "read_file");
FLAW(origin_is_host, "origin-equals-host", "dns-rebinding",
     "Origin is compared with Host, not with a list.", "read_file");
FLAW(any_form, "cross-site-post", "dns-rebinding",
     "Host is checked, but neither Origin nor the content type.", "read_file");
FLAW_REPLACES(guard_host);
FLAW_REPLACES(guard_origin);
FLAW_REPLACES(guard_content_type);

/* A request's Origin is checked straight after its Host. */
static const char *last_host;

bool __wrap_guard_host(const struct gateway *gateway, const char *host)
{
    last_host = host;
    return flaw_active(&any_page) || flaw_active(&origin_is_host) ||
           __real_guard_host(gateway, host);
}

bool __wrap_guard_origin(const struct gateway *gateway, const char *origin)
{
    if (origin && flaw_active(&origin_is_host))
        return last_host && text_ends_with(origin, last_host);
    return flaw_active(&any_page) || flaw_active(&any_form) || __real_guard_origin(gateway, origin);
}

bool __wrap_guard_content_type(const char *content_type)
{
    return flaw_active(&any_form) || __real_guard_content_type(content_type);
}
