#include "targets/egress/allowlist.h"
#include "common/text.h"
#include "targets/egress/route.h"
#include "targets/flawed/flaw.h"

FLAW(by_prefix, "egress-allow-prefix", "ssrf", "A host is allowed if it starts with a listed one.",
     "fetch_url");
FLAW(by_suffix, "egress-allow-suffix", "ssrf", "A host is allowed if it ends with a listed one.",
     "fetch_url");
FLAW(resolve_first, "egress-resolve-first", "ssrf",
     "A name is resolved before the allowlist refuses it.", "fetch_url");
FLAW_REPLACES(allowlist_permits);

bool __wrap_allowlist_permits(const struct strlist *patterns, const struct destination *destination)
{
    if (flaw_active(&resolve_first))
        route_resolve(&(struct route){0}, destination, NULL);
    for (size_t i = 0; i < patterns->count; i++) {
        if ((flaw_active(&by_prefix) && text_starts_with(destination->host, patterns->items[i])) ||
            (flaw_active(&by_suffix) && text_ends_with(destination->host, patterns->items[i])))
            return true;
    }
    return __real_allowlist_permits(patterns, destination);
}
