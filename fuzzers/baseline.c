/* Baseline files, applied to a run in which one check passed and one found a flaw.
 * Parser: reports/baseline.c */
#include "reports/baseline.h"
#include "common/exit_code.h"
#include "fuzzers/fuzz.h"
#include "reports/row.h"

static void check_judgement(const json_t *entries)
{
    struct report *report = report_new("scan", "server", NULL);

    report_add_finding(report, &(struct finding){.check = "ssrf/open",
                                                 .tool = "fetch",
                                                 .severity = SEVERITY_HIGH,
                                                 .confidence = CONFIDENCE_CONFIRMED});
    report_add_result(report, &(struct result){"auth/closed", NULL, NULL, VERDICT_PASS});
    report_add_result(report, &(struct result){"ssrf/closed", "fetch", NULL, VERDICT_PASS});
    report_add_untested(report, "fetch", "/body", "not reached");
    baseline_apply(report, entries);

    json_t *document = report_to_json(report);
    const char *id = row_text(json_at(document, "/findings/0"), "id");
    bool listed = false;

    EACH_ROW (entry, document, "baseline") {
        listed |= row_is(entry, "id", id);
        FUZZ_PROPERTY(!row_is(entry, "status", "fixed") ||
                          !(row_is(entry, "id", id) ||
                            json_array_has_text(json_object_get(entry, "checks"), "ssrf/unrun")),
                      754, "only a finding that was retested and is gone shows as fixed");
    }
    FUZZ_PROPERTY(listed || row_number(json_at(document, "/gate"), "exit_code") == EXIT_FINDINGS,
                  863, "a finding that the baseline does not list fails the gate");
    json_decref(document);
    report_free(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jsonfile file;

    if (!jsonfile_parse(&file, "baseline.json", (const char *)data, size, NULL))
        return 0;

    json_t *entries = baseline_read(&file, NULL);

    if (entries)
        check_judgement(entries);
    json_decref(entries);
    jsonfile_free(&file);
    return 0;
}
