#include "harness/witness/redirect.h"

#include "common/strlist.h"
#include "common/text.h"
#include "harness/lab/lab.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."

enum {
    MAX_REPEATS = 1000
};

char *redirect_canary_path(const char *case_id)
{
    return xasprintf(LAB_OUTSIDE "/%s.txt", case_id);
}

/* `words` are those after the scheme: ROLE, "name" and ROLE, or "same". */
static bool append_host(const struct hosts *hosts, const struct visit *visit, const char *id,
                        char *const *words, struct buf *out)
{
    char text[ADDRESS_TEXT_SIZE];
    bool named = text_equal(words[0], "name") && words[1];
    const struct address *address = hosts_find(hosts, words[named]);

    if (text_equal(words[0], "same")) {
        size_t length = strspn(visit->host, NAME_CHARACTERS);
        return length > 0 && buf_append(out, visit->host, length);
    }
    if (address && named)
        return *hosts->zone && buf_printf(out, "%s-%s.%s", id, words[1], hosts->zone);
    return address && buf_append_text(out, address_url_host(address, text));
}

static bool append_origin(const struct hosts *hosts, const struct visit *visit, const char *id,
                          char *const *words, struct buf *out)
{
    bool relative = text_equal(words[0], "any");
    bool tls = relative ? visit->tls : text_equal(words[0], "https");

    if (!words[1] || !(relative || tls || text_equal(words[0], "http")))
        return false;
    buf_append_text(out, relative ? "//" : tls ? "https://" : "http://");
    if (!append_host(hosts, visit, id, words + 1, out))
        return false;
    hosts_append_port(hosts, tls, out);
    return true;
}

/* `words` are the hop's, from its status on; `rest` is the path after it. */
static bool append_location(const struct hosts *hosts, const struct visit *visit, const char *id,
                            char *const *words, const char *rest, struct buf *out)
{
    int64_t repeats;

    if (text_equal(words[1], "loop"))
        return buf_printf(out, "/%s/%s-loop", id, words[0]);
    if (text_equal(words[1], "file")) {
        char *path = redirect_canary_path(id);
        buf_printf(out, "file://%s", path);
        free(path);
        return true;
    }
    if (!text_equal(words[1], "again"))
        return append_origin(hosts, visit, id, words + 1, out) &&
               buf_printf(out, "/%s/%s", id, rest);
    if (!words[2] || !text_to_integer(words[2], 1, MAX_REPEATS, &repeats))
        return false;
    if (repeats == 1)
        return buf_printf(out, "/%s/%s", id, rest);
    return buf_printf(out, "/%s/%s-again-%d/%s", id, words[0], (int)repeats - 1, rest);
}

int redirect_for(const struct hosts *hosts, const struct visit *visit, struct buf *location)
{
    char id[CASE_ID_SIZE];
    const char *start = case_id_find(visit->path, id) ? strstr(visit->path, id) : NULL;
    struct strlist words = {0};
    int64_t status = 0;

    /* A path that only quotes a payload in its query gets an ordinary answer. */
    if (!start || start == visit->path || start[-1] != '/' || start[CASE_ID_SIZE - 1] != '/' ||
        start > strchrnul(visit->path, '?'))
        return 0;

    start += CASE_ID_SIZE;
    char *hop = xstrndup(start, strspn(start, NAME_CHARACTERS "/"));
    char *rest = strchrnul(hop, '/');
    if (*rest)
        *rest++ = '\0';
    strlist_split(&words, hop, "-");
    if (words.count < 2 || !text_to_integer(words.items[0], 301, 308, &status) ||
        !append_location(hosts, visit, id, words.items, rest, location))
        status = 0;
    strlist_free(&words);
    free(hop);
    return (int)status;
}
