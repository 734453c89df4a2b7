#include "targets/toolserver/fetch.h"
#include "targets/flawed/flaw.h"

FLAW(any_scheme, "fetch-any-scheme", "ssrf", "curl is given any URL, file: ones too.", "fetch_url");
FLAW_REPLACES(fetch_add_url);

bool __wrap_fetch_add_url(struct strlist *argv, const char *url, struct error *error)
{
    if (!flaw_active(&any_scheme))
        return __real_fetch_add_url(argv, url, error);
    strlist_add_all(argv, "--url", url, NULL);
    return true;
}
