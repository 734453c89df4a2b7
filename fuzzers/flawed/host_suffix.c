/* A logic flaw: "*.example.com" is matched as a suffix, without its dot. */
#include "fuzzers/egress_url.c" // NOLINT(bugprone-suspicious-include)
#include "targets/flawed/flaw.h"

FLAW_REPLACES(allowlist_permits);

bool __wrap_allowlist_permits(const struct strlist *patterns, const struct destination *destination)
{
    const char *pattern = patterns->items[0];

    if (text_starts_with(pattern, "*.") && host_pattern_check(pattern, NULL))
        return text_ends_with(destination->host, pattern + 2);
    return __real_allowlist_permits(patterns, destination);
}
