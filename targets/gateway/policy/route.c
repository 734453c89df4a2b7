#include "targets/gateway/policy/route.h"

#include "common/text.h"

#include <string.h>

bool glob_matches(const char *glob, const char *text)
{
    size_t length = strcspn(glob, "*");

    if (!glob[length])
        return strcmp(glob, text) == 0;
    if (strncmp(glob, text, length) != 0)
        return false;
    text += length;
    for (glob += length + 1; length = strcspn(glob, "*"), glob[length]; glob += length + 1) {
        text = memmem(text, strlen(text), glob, length);
        if (!text)
            return false;
        text += length;
    }
    return text_ends_with(text, glob);
}

bool globs_match(const json_t *globs, const char *text)
{
    for (size_t i = 0; i < json_array_size(globs); i++)
        if (glob_matches(json_string_value(json_array_get(globs, i)), text))
            return true;
    return false;
}

/* An upstream resolves "allowed/../other" after the glob has matched it. */
static bool has_dot_segment(const char *uri)
{
    static const char *const spellings[] = {"..", ".%2e", "%2e.", "%2e%2e"};

    for (const char *at = uri; *at; at++)
        for (size_t i = 0; (*at == '.' || *at == '%') && i < COUNT_OF(spellings); i++)
            if (strncasecmp(at, spellings[i], strlen(spellings[i])) == 0)
                return true;
    return strpbrk(uri, "\t\r\n") != NULL; /* which URL parsers drop */
}

static bool allows_uri(const json_t *globs, const char *uri)
{
    for (size_t i = 0; i < json_array_size(globs); i++) {
        const char *glob = json_string_value(json_array_get(globs, i));

        if (glob_matches(glob, uri) && (text_equal(glob, "*") || !has_dot_segment(uri)))
            return true;
    }
    return false;
}

const struct upstream_config *route_find(const struct config *config, enum list_kind kind,
                                         const char *name)
{
    const struct upstream_config *best = NULL;

    for (size_t i = 0; i < config->upstream_count; i++) {
        const struct upstream_config *upstream = &config->upstreams[i];

        if (kind_has_uri(kind) && allows_uri(upstream->allowed[kind], name))
            return upstream;
        if (!kind_has_uri(kind) && text_starts_with(name, upstream->prefix) &&
            (!best || strlen(upstream->prefix) > strlen(best->prefix)))
            best = upstream;
    }
    return best;
}

bool route_owns(const struct config *config, const struct upstream_config *upstream,
                enum list_kind kind, const char *name)
{
    return route_find(config, kind, name) == upstream;
}

bool route_allows(const struct upstream_config *upstream, enum list_kind kind, const char *name)
{
    return kind_has_uri(kind)
               ? allows_uri(upstream->allowed[kind], name)
               : globs_match(upstream->allowed[kind], name + strlen(upstream->prefix));
}
