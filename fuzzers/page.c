/* The HTML writer. Every string of the findings file is some target's text.
 * Parser: reports/page/ reports/emit.c */
#include "common/pattern.h"
#include "fuzzers/fuzz.h"
#include "reports/format.h"

#include <string.h>

/* All the markup that the page's body may hold: these elements, with these attributes, whose
 * values have no quote or bracket, and links only within the page and to three registries. */
#define ELEMENT                                                                                    \
    "(?:a|abbr|aside|b|br|button|code|dd|details|div|dl|dt|footer|h[1-4]|header|i|input|li|main|"  \
    "nav|option|p|pre|section|select|small|span|summary|table|tbody|td|th|thead|tr|ul)"
#define ATTRIBUTE                                                                                  \
    "(?: (?:hidden|open|style=\"flex: \\d+\"|"                                                     \
    "href=\"(?:#|https://(?:cwe\\.mitre\\.org|www\\.cve\\.org|github\\.com)/)[^\"<>]*\"|"          \
    "(?:class|id|title|name|type|role|colspan|placeholder|aria-label|data-[a-z]+)=\"[^\"<>]*\"))"
#define TAG "\\G</?" ELEMENT ATTRIBUTE "*+>"

static void check_page(const struct report *report)
{
    static struct pattern *tag;
    struct buf page = BUF_UNBOUNDED;
    struct summary summary;

    if (!tag)
        tag = pattern_must_compile(TAG, 0);
    summary_init(&summary, report);
    page_write(&page, &summary);

    const char *title = strstr(page.data, "<title>") + 1;
    const char *script = strstr(page.data, "</footer>\n<script>");

    FUZZ_PROPERTY(strchr(title, '<') == strstr(title, "</title>\n<style>") && script, 79,
                  "target text never becomes markup");
    for (const char *at = strstr(title, "<body>") + 1; (at = strchr(at, '<')) < script;) {
        struct span span;

        FUZZ_PROPERTY(pattern_search(tag, at, strcspn(at, ">") + 1, 0, &span, 1) == PATTERN_MATCH,
                      79, "target text never becomes markup");
        at += span.length;
    }
    buf_free(&page);
    summary_free(&summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *document = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    struct report *report = document ? report_from_json(document, NULL) : NULL;

    if (report)
        check_page(report);
    report_free(report);
    json_decref(document);
    return 0;
}
