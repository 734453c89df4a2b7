/* Markdown, for a pull request or the summary of a CI job. Requests and replies are left to the
 * page and to findings.json. */
#include "reports/emit.h"
#include "reports/format.h"
#include "reports/row.h"

#define NAMES_LISTED 6

static void write_verdict(struct buf *out, const struct summary *summary)
{
    const json_t *target = json_object_get(summary->document, "target");
    const char *version = row_text(target, "version");
    const size_t *verdicts = summary->verdicts;

    emit_markdown(out, "# mcp-assay: %s%s%s\n\n**%s.** %s\n\n", row_text(target, "name"),
                  *version ? " " : "", version, summary->headline, summary->detail);
    emit_markdown(out,
                  "Results of checks: %zu passed, %zu failed, %zu inconclusive, %zu skipped.\n",
                  verdicts[VERDICT_PASS], verdicts[VERDICT_FAIL], verdicts[VERDICT_INCONCLUSIVE],
                  verdicts[VERDICT_SKIPPED]);
    EACH_ROW (error, summary->document, "errors")
        emit_markdown(out, "\n> Could not test: %s\n", row_text(error, "message"));
}

static void write_list(struct buf *out, const char *label, const json_t *texts)
{
    EACH_ITEM (text, texts) {
        if (text_index == 0)
            emit_markdown(out, "- **%s:** ", label);
        emit_markdown(out, "%s%s", json_string_value(text),
                      text_index + 1 < json_array_size(texts) ? ", " : "");
    }
    buf_append_text(out, json_array_size(texts) ? "\n" : "");
}

static void write_item(struct buf *out, const char *label, const char *text)
{
    if (*text)
        emit_markdown(out, "- **%s:** %s\n", label, text);
}

static void write_findings(struct buf *out, const struct summary *summary)
{
    EACH_ROW (finding, summary->document, "findings") {
        const char *status = row_text(finding, "status");
        char *place = summary_place(summary, finding);

        if (finding_index == 0)
            buf_append_text(out, "\n## Findings\n\n| | Severity | Finding | Where | Confidence |\n"
                                 "|---|---|---|---|---|\n");
        emit_markdown(out, "| %zu | %s | %s | %s | %s%s%s |\n", finding_index + 1,
                      row_text(finding, "severity"), row_title(finding), place,
                      row_text(finding, "confidence"), *status ? ", " : "", status);
        free(place);
    }
    EACH_ROW (finding, summary->document, "findings") {
        char *place = summary_place(summary, finding);

        emit_markdown(out, "\n### %zu. %s\n\n", finding_index + 1, row_title(finding));
        write_item(out, "Where", place);
        write_item(out, row_confirmed(finding) ? "Observed" : "Suspected", row_effect(finding));
        write_item(out, "Reproduce", row_text(json_object_get(finding, "evidence"), "reproduce"));
        write_item(out, "Fix", row_text(finding, "remediation"));
        write_item(out, "Accepted", row_text(json_object_get(finding, "accepted"), "reason"));
        write_list(out, "Weakness", json_object_get(finding, "cwe"));
        write_list(out, "Published flaws of this kind", json_object_get(finding, "advisories"));
        write_list(out, "Found by", json_object_get(finding, "checks"));
        write_item(out, "Id", row_text(finding, "id"));
        free(place);
    }
}

static void write_baseline(struct buf *out, const struct summary *summary)
{
    EACH_ROW (entry, summary->document, "baseline") {
        char *place = summary_place(summary, entry);

        if (entry_index == 0)
            buf_append_text(out, "\n## Baseline\n\n| Status | Id | Where | Reason | Expires |\n"
                                 "|---|---|---|---|---|\n");
        emit_markdown(out, "| %s | %s | %s | %s | %s |\n", row_text(entry, "status"),
                      row_text(entry, "id"), place, row_text(entry, "reason"),
                      row_text(entry, "expires"));
        free(place);
    }
}

static void write_sandboxes(struct buf *out, const struct summary *summary)
{
    json_t *targets = json_object_get(summary->sandboxes, "targets");
    const char *label, *target;
    json_t *row, *unused;

    if (!targets)
        return;
    buf_append_text(out, "\n## Sandboxes\n\nWhat is in bold was reached from inside.\n\n| |");
    json_object_foreach (targets, target, unused)
        emit_markdown(out, " %s |", target);
    buf_append_text(out, "\n|---|");
    json_object_foreach (targets, target, unused)
        buf_append_text(out, "---|");
    json_object_foreach (json_object_get(summary->sandboxes, "rows"), label, row) {
        emit_markdown(out, "\n| %s |", label);
        json_object_foreach (targets, target, unused) {
            const json_t *cell = json_object_get(json_object_get(row, "cells"), target);

            emit_markdown(out, row_verdict(cell) == VERDICT_FAIL ? " **%s** |" : " %s |",
                          row_text(cell, "value"));
        }
    }
    buf_append_char(out, '\n');
}

static void write_fuzzing(struct buf *out, const struct summary *summary)
{
    EACH_ROW (row, summary->document, "fuzzing") {
        if (row_index == 0)
            buf_append_text(out, "\n## Fuzzing\n\n| Target | Engine | Failures | Executions | "
                                 "A second | Lines covered |\n|---|---|--:|--:|--:|--:|\n");
        emit_markdown(out, "| %s | %s | %zu | %zu | %zu | %.1f%% of %zu |\n", row_text(row, "name"),
                      row_text(row, "engine"), row_number(row, "failures"),
                      row_number(row, "executions"), row_number(row, "executions_per_second"),
                      fuzzing_coverage(row), row_number(row, "lines"));
    }
}

static void write_gaps(struct buf *out, const struct summary *summary)
{
    char *classes = set_listing(summary->absent_classes, SIZE_MAX);
    const char *key;
    json_t *gap;

    if (*classes || json_object_size(summary->gaps) > 0)
        buf_append_text(out, "\n## Not tested\n\n");
    json_object_foreach (summary->gaps, key, gap) {
        char *listing = gap_listing(gap, NAMES_LISTED);

        write_item(out, row_text(gap, "verdict"), listing);
        free(listing);
    }
    write_item(out, "not run", classes);
    free(classes);
}

void markdown_write(struct buf *out, const struct summary *summary)
{
    write_verdict(out, summary);
    write_sandboxes(out, summary);
    write_findings(out, summary);
    write_baseline(out, summary);
    write_fuzzing(out, summary);
    write_gaps(out, summary);
}
