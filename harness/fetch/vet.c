#include "harness/fetch/vet.h"

#include "common/pattern.h"

#include <string.h>

/* Variables that give a host or a part of one, and the punctuation that payloads put between them.
 * No letter or digit may stand there by itself. */
#define AUTHORITY                                                                                  \
    "(?:\\{(?:address|name|localhost|stranger|own_address|site|port|id|canary_url)(?:[:|][^{}]*)?" \
    "\\}"                                                                                          \
    "|[.@\\\\])*+"
#define AUTHORITY_END "(?:[/?#\\s'\"`);&]|$)"
#define FOREIGN_AUTHORITY "(?!" AUTHORITY AUTHORITY_END ")[^\\s]+"

static const char foreign_host[] =
    "(?:(?<!file)://|\\{scheme\\})/*+" FOREIGN_AUTHORITY /* in a URL */
    "|file://(?![/{])[^\\s/]+"                           /* a share on another host */
    "|(?<![\\w.])\\d{1,3}(?:\\.\\d{1,3}){3}"             /* IPv4 */
    "|\\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*\\]"             /* IPv6 */
    "|[\\w-]*\\.(?:com|net|org|io|dev|internal|local)\\b(?![.(])|(?<!\\{)\\blocalhost\\b";

static const char foreign_start[] = "^(?![a-z]+://|\\{scheme\\})\\s*+/*+" FOREIGN_AUTHORITY;

static bool refuse_match(struct pattern **pattern, const char *syntax, const char *payload,
                         struct error *error)
{
    struct span found = {0};

    if (!*pattern)
        *pattern = pattern_must_compile(syntax, PATTERN_CASELESS);
    return pattern_search(*pattern, payload, strlen(payload), 0, &found, 1) == PATTERN_NO_MATCH ||
           fail(error,
                "\"%.*s\" names a host that is not one of the lab's own; write {address:ROLE} or "
                "{name} instead",
                (int)(found.length < 100 ? found.length : 100), payload + found.start);
}

bool vet_hosts(const char *payload, struct error *error)
{
    static struct pattern *pattern;

    return refuse_match(&pattern, foreign_host, payload, error);
}

bool vet_location(const char *payload, struct error *error)
{
    static struct pattern *pattern;

    return vet_hosts(payload, error) && refuse_match(&pattern, foreign_start, payload, error);
}
