/* Resolution of $id and $ref. These URIs are names, often URNs, which URL libraries refuse. */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/schema/node.h"

static size_t scheme_length(const char *uri)
{
    size_t length = strcspn(uri, ":/?#");

    return uri[length] == ':' ? length + 1 : 0;
}

static size_t origin_length(const char *uri)
{
    size_t length = scheme_length(uri);

    if (strncmp(uri + length, "//", 2) == 0)
        length += 2 + strcspn(uri + length + 2, "/?#");
    return length;
}

static void remove_dot_segments(char *path)
{
    char *out = path;
    const char *in = path;

    while (*in != '\0') {
        if (strncmp(in, "/./", 3) == 0) {
            in += 2;
        } else if (strncmp(in, "/../", 4) == 0) {
            in += 3;
            while (out > path && *--out != '/')
                continue;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

/* How much of the base comes before the reference. */
static size_t inherited_length(const char *base, const char *reference)
{
    size_t length = strcspn(base, "?");

    if (*reference == '\0' || *reference == '#')
        return strlen(base);
    if (scheme_length(reference) > 0)
        return 0;
    if (*reference == '/')
        return reference[1] == '/' ? scheme_length(base) : origin_length(base);
    while (*reference != '?' && length > origin_length(base) && base[length - 1] != '/')
        length--;
    return length;
}

char *schema_resolve_uri(const char *base, const char *reference)
{
    size_t kept = inherited_length(base, reference);
    int own = (int)strcspn(reference, "#");
    bool needs_slash = kept > scheme_length(base) && kept == origin_length(base) && own > 0 &&
                       *reference != '/' && *reference != '?';
    char *uri = xasprintf("%.*s%s%.*s", (int)kept, base, needs_slash ? "/" : "", own, reference);

    remove_dot_segments(uri + origin_length(uri));
    return uri;
}
