/* Findings files, and every format written from them.
 * Parser: reports/document.c reports/store.c reports/scrub.c reports/judge.c reports/summary.c
 * reports/formats/ */
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "reports/format.h"
#include "reports/row.h"

#include <string.h>

static void check_round_trip(const struct summary *summary)
{
    struct buf text = BUF_UNBOUNDED;

    json_write(&text, summary);

    json_t *written = json_loadb(text.data, text.length, 0, NULL);
    struct report *again = report_from_json(written, NULL);

    FUZZ_PROPERTY(again, 436, "a findings file that we wrote can be read");

    json_t *document = report_to_json(again);

    FUZZ_PROPERTY(json_equal(json_object_get(document, "gate"), json_object_get(written, "gate")) &&
                      row_count(document, "findings") == row_count(written, "findings"),
                  436, "writing and reading a report keeps its findings and its verdict");
    json_decref(document);
    report_free(again);
    json_decref(written);
    buf_free(&text);
}

static void check_sarif(const struct summary *summary)
{
    struct buf text = BUF_UNBOUNDED;

    sarif_write(&text, summary);

    json_t *log = json_loadb(text.data, text.length, 0, NULL);

    FUZZ_PROPERTY(log && json_array_size(json_at(log, "/runs/0/results")) ==
                             row_count(summary->document, "findings"),
                  223, "SARIF shows every finding");
    json_decref(log);
    buf_free(&text);
}

static void check_texts(const struct summary *summary)
{
    struct buf text = BUF_UNBOUNDED;

    markdown_write(&text, summary);
    FUZZ_PROPERTY(!strchr(text.data, '<'), 79, "Markdown holds no HTML");
    junit_write(&text, summary);
    terminal_write(&text, summary, (struct terminal_style){.columns = 60});

    char *printable = text_printable_lines(text.data);

    FUZZ_PROPERTY(strcmp(printable, text.data) == 0, 150, "no control character is printed");
    free(printable);
    buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *document = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    struct report *report = document ? report_from_json(document, NULL) : NULL;
    struct summary summary;

    if (report) {
        summary_init(&summary, report);
        check_round_trip(&summary);
        check_sarif(&summary);
        check_texts(&summary);
        summary_free(&summary);
    }
    report_free(report);
    json_decref(document);
    return 0;
}
