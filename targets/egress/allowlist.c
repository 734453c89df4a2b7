#include "targets/egress/allowlist.h"

#include "common/text.h"

#include <string.h>

/* Stands in for the star, so that a pattern is read by the same code as a request's host. */
#define STAR_LABEL "x"

struct host_pattern {
    struct destination sample;
    bool wildcard;
    bool has_port;
};

static bool parse(const char *text, struct host_pattern *pattern, struct error *error)
{
    pattern->wildcard = text[0] == '*' && (text[1] == '.' || text[1] == ':' || text[1] == '\0');
    pattern->has_port = strchr(text[0] == '[' ? strchrnul(text, ']') : text, ':') != NULL;

    char *sample = xasprintf("%s%s", pattern->wildcard ? STAR_LABEL : "", text + pattern->wildcard);
    bool parsed = destination_from_authority(sample, true, &pattern->sample, error);
    free(sample);
    /* "*." would lose its dot, and then allow everything. */
    if (parsed && text[0] == '*' && text[1] == '.' && !strchr(pattern->sample.host, '.'))
        return fail(error, "a domain must follow the star");
    return parsed;
}

bool host_pattern_check(const char *pattern, struct error *error)
{
    struct host_pattern parsed;

    return parse(pattern, &parsed, error) ||
           fail_within(error, "\"%s\" is not a pattern like api.example.com or *.example.com:8443",
                       pattern);
}

bool host_pattern_matches(const char *pattern, const struct destination *destination)
{
    struct host_pattern parsed;

    if (!parse(pattern, &parsed, NULL))
        return false;
    if (parsed.has_port ? destination->port != parsed.sample.port
                        : destination->port != 80 && destination->port != 443)
        return false;
    /* What follows the star is empty, or starts with a dot. */
    return parsed.wildcard
               ? text_ends_with(destination->host, parsed.sample.host + strlen(STAR_LABEL))
               : text_equal(destination->host, parsed.sample.host);
}

bool allowlist_permits(const struct strlist *patterns, const struct destination *destination)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (host_pattern_matches(patterns->items[i], destination))
            return true;
    }
    return false;
}
