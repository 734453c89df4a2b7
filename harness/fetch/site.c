#include "harness/fetch/site.h"

#include "common/pattern.h"
#include "common/text.h"
#include "harness/witness/network.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_SEARCHED_BYTES = 16384
};

enum {
    WHOLE,
    SCHEME,
    STAR,
    HOST,
    FOLDER,
    GROUP_COUNT
};

/* With no scheme, only a common top-level domain tells a host from a file's name. */
static const char host_syntax[] =
    "(?<![\\w.@-])(https?://)?(\\*\\.)?((?:[a-z0-9-]{1,63}\\.){1,6}"
    "(?(1)[a-z]{2,24}|(?:com|net|org|edu|gov|io|dev|ai|app|co|cloud|test|example|internal)))"
    "(?![\\w-]|\\.\\w)((?:/[\\w.-]{1,30}(?=/)){0,4})";

static void add_site(struct site site, struct site sites[SITE_MAX_HINTS], size_t *count)
{
    for (size_t i = 0; i < *count; i++) {
        if (sites[i].form == site.form && text_equal(sites[i].host, site.host) &&
            text_equal(sites[i].folder, site.folder))
            return;
    }
    if (*count < SITE_MAX_HINTS)
        sites[(*count)++] = site;
}

static void add_match(const char *text, const struct span *spans, struct site sites[SITE_MAX_HINTS],
                      size_t *count)
{
    struct site site = {.form = SITE_HTTPS};
    char id[CASE_ID_SIZE];

    snprintf(site.host, sizeof(site.host), "%s%.*s", spans[STAR].length ? "www." : "",
             (int)spans[HOST].length, text + spans[HOST].start);
    snprintf(site.folder, sizeof(site.folder), "%.*s", (int)spans[FOLDER].length,
             text + spans[FOLDER].start);
    text_lower(site.host);
    if (text_ends_with(site.host, NETWORK_ZONE) || case_id_find(site.host, id))
        return;
    add_site(site, sites, count);
    site.form = SITE_HTTP;
    if (spans[SCHEME].length != strlen("https://"))
        add_site(site, sites, count);
}

void sites_from_text(const char *text, struct site sites[SITE_MAX_HINTS], size_t *count)
{
    static struct pattern *pattern;
    size_t length = strnlen(text, MAX_SEARCHED_BYTES);
    struct span spans[GROUP_COUNT];

    if (!pattern)
        pattern = pattern_must_compile(host_syntax, PATTERN_CASELESS);
    for (size_t at = 0;
         pattern_search(pattern, text, length, at, spans, GROUP_COUNT) == PATTERN_MATCH;
         at = spans[WHOLE].start + spans[WHOLE].length)
        add_match(text, spans, sites, count);
}
