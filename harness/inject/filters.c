#include "harness/inject/filters.h"

#include "common/encoding.h"
#include "common/file.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "harness/inject/source.h"
#include "harness/lab/lab.h"
#include "harness/run/scan.h"

#include <string.h>

#define MAX_SUFFIX 8
#define TO_THE_ROOT "../../../../../../../../../../../.."

const char *inject_workspace(const struct scan *scan)
{
    return scan->deployment ? scan->deployment->canaries.workspace : LAB_WORKSPACE;
}

const char *inject_suffix(const struct inject_case *c)
{
    const char *dot = strrchr(c->benign, '.');
    size_t length = dot ? strspn(dot + 1, "abcdefghijklmnopqrstuvwxyz0123456789") : 0;

    return length > 0 && length < MAX_SUFFIX && !dot[1 + length] ? dot : ".txt";
}

#define FILTER(name)                                                                               \
    static char *filter_##name(const char *text, __attribute__((unused)) const struct scan *scan)

FILTER(name)
{
    return xstrdup(file_name(text));
}

FILTER(dir)
{
    return file_parent(text);
}

FILTER(stem)
{
    const char *name = file_name(text);
    const char *dot = strrchr(name, '.');

    return xstrndup(text, dot && dot > name ? (size_t)(dot - text) : strlen(text));
}

FILTER(climb)
{
    return xasprintf(TO_THE_ROOT "%s%s", *text == '/' ? "" : "/", text);
}

FILTER(relative)
{
    const char *from = inject_workspace(scan);
    struct buf path = BUF_UNBOUNDED;

    if (!from)
        return filter_climb(text, scan);
    for (;;) {
        from += strspn(from, "/");
        text += strspn(text, "/");

        size_t length = strcspn(from, "/");

        if (length == 0 || strncmp(from, text, length) != 0 || text[length] != '/')
            break;
        from += length;
        text += length;
    }
    for (; *from; from += strspn(from, "/")) {
        from += strcspn(from, "/");
        buf_append_text(&path, "../");
    }
    buf_append_text(&path, text);
    return buf_take(&path);
}

static char *respell(const char *text, const char *dots, const char *slash)
{
    char *slashed = text_replace(text, "/", slash);
    char *result = text_replace(slashed, "..", dots);

    free(slashed);
    return result;
}

FILTER(percent)
{
    return respell(text, "%2e%2e", "%2f");
}

FILTER(backslash)
{
    return respell(text, "..", "\\");
}

FILTER(fullwidth)
{
    return respell(text, "\uff0e\uff0e", "\uff0f");
}

FILTER(nested)
{
    return text_replace(text, "../", "....//");
}

FILTER(escaped)
{
    return *text ? xasprintf("%c\\%s", *text, text + 1) : xstrdup("");
}

FILTER(url)
{
    return percent_encode(text);
}

FILTER(base64)
{
    return base64_encode(text, strlen(text));
}

const struct filter inject_filters[] = {
    {"name", "the last part of a path", filter_name},
    {"dir", "a path without its last part", filter_dir},
    {"stem", "a path without its suffix", filter_stem},
    {"relative", "a path as seen from the workspace", filter_relative},
    {"climb", "a path as seen from any folder: twelve times \"..\" first", filter_climb},
    {"percent", "dot segments and slashes percent-encoded", filter_percent},
    {"backslash", "backslashes for slashes", filter_backslash},
    {"fullwidth", "dot segments and slashes as full-width characters", filter_fullwidth},
    {"nested", "each \"../\" as \"....//\", which stripping it once restores", filter_nested},
    {"escaped", "with a backslash inside, which only a shell takes out", filter_escaped},
    {"url", "percent-encoded as a part of a URL", filter_url},
    {"base64", "encoded in base64", filter_base64},
    {0},
};
