/* JUnit XML: a test case for each finding, and one for each check that found nothing. A finding
 * that does not fail the gate shows as skipped, so the file is red exactly when the gate is. */
#include "reports/emit.h"
#include "reports/format.h"
#include "reports/row.h"

struct suite {
    struct buf cases;
    size_t tests, failures, errors, skipped;
};

static void open_case(struct suite *suite, const char *class_name, const char *name)
{
    suite->tests++;
    emit_markup(&suite->cases, "    <testcase classname=\"%s\" name=\"%s\">", class_name, name);
}

static void add_finding(struct suite *suite, const struct summary *summary, const json_t *finding)
{
    bool blocking = row_flag(finding, "blocking");
    const char *element = blocking ? "failure" : "skipped";
    char *place = summary_place(summary, finding);
    char *name = xasprintf("%s%s%s [%s]", row_text(finding, "check"), *place ? " " : "", place,
                           row_text(finding, "id"));

    *(blocking ? &suite->failures : &suite->skipped) += 1;
    open_case(suite, row_text(finding, "class"), name);
    emit_markup(&suite->cases, "<%s message=\"%s (%s, %s%s)\">%s\nFix: %s\n", element,
                row_title(finding), row_text(finding, "severity"), row_text(finding, "confidence"),
                row_is(finding, "status", "known") ? ", known" : "", row_effect(finding),
                row_text(finding, "remediation"));
    EACH_ROW (cwe, finding, "cwe")
        emit_markup(&suite->cases, "%s\n", json_string_value(cwe));
    emit_markup(&suite->cases, "</%s></testcase>\n", element);
    free(name);
    free(place);
}

static void add_check(struct suite *suite, const char *name, const json_t *check)
{
    size_t inconclusive = row_number(check, "inconclusive");

    open_case(suite, row_text(check, "class"), name);
    if (inconclusive > 0 || row_number(check, "pass") == 0) {
        suite->skipped++;
        emit_markup(&suite->cases, "<skipped message=\"%s%s\"/>",
                    inconclusive ? "Inconclusive: " : "", row_text(check, "reason"));
    }
    buf_append_text(&suite->cases, "</testcase>\n");
}

static void add_error(struct suite *suite, const char *target, const char *message)
{
    suite->errors++;
    open_case(suite, "mcp-assay", target);
    emit_markup(&suite->cases, "<error message=\"Could not test\">%s</error></testcase>\n",
                message);
}

static void open_suite(struct buf *out, const char *element, const char *name,
                       const struct suite *suite)
{
    emit_markup(out,
                "<%s name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
                element, name, suite->tests, suite->failures, suite->errors, suite->skipped);
}

void junit_write(struct buf *out, const struct summary *summary)
{
    struct suite suite = {BUF_UNBOUNDED};
    const char *target = summary_target(summary, NULL);
    const char *name;
    json_t *check;

    EACH_ROW (finding, summary->document, "findings")
        add_finding(&suite, summary, finding);
    json_object_foreach (summary->checks, name, check) {
        if (row_number(check, "fail") == 0)
            add_check(&suite, name, check);
    }
    EACH_ROW (error, summary->document, "errors")
        add_error(&suite, summary_target(summary, error), row_text(error, "message"));
    EACH_ITEM (reason, json_at(summary->document, "/gate/unmet"))
        add_error(&suite, target, json_string_value(reason));

    buf_append_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    open_suite(out, "testsuites", "mcp-assay", &suite);
    buf_append_text(out, "  ");
    open_suite(out, "testsuite", target, &suite);
    buf_printf(out, "%s  </testsuite>\n</testsuites>\n", buf_text(&suite.cases));
    buf_free(&suite.cases);
}
