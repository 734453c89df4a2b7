/* The sections of the page that are plain tables. */
#include "reports/emit.h"
#include "reports/page/sections.h"
#include "reports/row.h"

#define TABLE_END "</tbody></table></div>\n"
#define NAMES_IN_LINE 4

void page_sandboxes(struct buf *out, const struct summary *summary)
{
    json_t *targets = json_object_get(summary->sandboxes, "targets");
    const char *group = NULL, *label, *target;
    json_t *row, *unused;

    if (!targets)
        return;
    buf_append_text(out,
                    "<p class=\"note\">What the probe reached from inside, and what it read of "
                    "its own state. Red was observed; amber is missing hardening.</p>\n"
                    "<div class=\"card scroll\"><table class=\"sandboxes\"><thead><tr><th></th>");
    json_object_foreach (targets, target, unused)
        emit_markup(out, "<th>%s</th>", target);
    buf_append_text(out, "</tr></thead><tbody>\n");
    json_object_foreach (json_object_get(summary->sandboxes, "rows"), label, row) {
        if (!row_is(row, "group", group)) {
            group = row_text(row, "group");
            emit_markup(out, "<tr class=\"group\"><th colspan=\"%zu\">%s</th></tr>\n",
                        json_object_size(targets) + 1, group);
        }
        emit_markup(out, "<tr><th>%s</th>", label);
        json_object_foreach (targets, target, unused) {
            const json_t *cell = json_object_get(json_object_get(row, "cells"), target);

            emit_markup(out, "<td class=\"%s\">%s</td>", verdict_name(row_verdict(cell)),
                        row_text(cell, "value"));
        }
        buf_append_text(out, "</tr>\n");
    }
    buf_append_text(out, TABLE_END);
}

static void write_number_headings(struct buf *out, const char *const *headings)
{
    for (; *headings; headings++)
        emit_markup(out, "<th class=\"number\">%s</th>", *headings);
    buf_append_text(out, "</tr></thead><tbody>\n");
}

static void write_numbers(struct buf *out, const json_t *row, const char *const *keys)
{
    for (; *keys; keys++)
        emit_markup(out, "<td class=\"number\">%zu</td>", row_number(row, *keys));
}

void page_fuzzing(struct buf *out, const struct summary *summary)
{
    static const char *const headings[] = {"Failures", "Seconds",       "Executions",
                                           "A second", "Lines covered", NULL};
    static const char *const keys[] = {"failures", "seconds", "executions", "executions_per_second",
                                       NULL};

    if (row_count(summary->document, "fuzzing") == 0)
        return;
    buf_append_text(out,
                    "<p class=\"note\">Coverage is that of the parser's own source files, by "
                    "the seeds and all that the run added to them.</p>\n"
                    "<div class=\"card scroll\"><table><thead><tr><th>Target</th><th>Engine</th>");
    write_number_headings(out, headings);
    EACH_ROW (row, summary->document, "fuzzing") {
        emit_markup(out, "<tr><th><code>%s</code></th><td>%s</td>", row_text(row, "name"),
                    row_text(row, "engine"));
        write_numbers(out, row, keys);
        if (row_number(row, "lines") > 0)
            emit_markup(out, "<td class=\"number\">%.1f%% of %zu</td></tr>\n",
                        fuzzing_coverage(row), row_number(row, "lines"));
        else
            buf_append_text(out, "<td class=\"number\">not measured</td></tr>\n");
    }
    buf_append_text(out, TABLE_END);
}

void page_baseline(struct buf *out, const struct summary *summary)
{
    if (row_count(summary->document, "baseline") == 0)
        return;
    buf_append_text(out, "<p class=\"note\">Findings that were accepted earlier. One is fixed only "
                         "if the checks that found it ran again, and passed.</p>\n"
                         "<div class=\"card scroll\"><table><thead><tr><th>Status</th><th>Finding"
                         "</th><th>Reason</th><th>Expires</th></tr></thead><tbody>\n");
    EACH_ROW (entry, summary->document, "baseline") {
        bool unknown = row_is(entry, "status", "not-retested");
        char *place = summary_place(summary, entry);
        const char *tone = row_is(entry, "status", "fixed")     ? "pass"
                           : row_is(entry, "status", "expired") ? "fail"
                           : unknown                            ? "inconclusive"
                                                                : "skipped";

        emit_markup(out,
                    "<tr><td><span class=\"badge %s\">%s</span></td><td>%s <code>%s</code> "
                    "<span class=\"note\">%s</span></td><td>%s</td><td>%s</td></tr>\n",
                    tone, unknown ? "not retested" : row_text(entry, "status"),
                    row_text(entry, "title"), place, row_text(entry, "id"),
                    row_text(entry, "reason"), row_text(entry, "expires"));
        free(place);
    }
    buf_append_text(out, TABLE_END);
}

/* A few names stand in the line; more fold away, but all are there. */
static void write_names(struct buf *out, const json_t *set, const char *noun)
{
    size_t count = json_object_size(set);
    char *names = set_listing(set, SIZE_MAX);

    if (count > NAMES_IN_LINE)
        emit_markup(out, "<details><summary>%zu %s</summary><code>%s</code></details>", count, noun,
                    names);
    else if (count > 0)
        emit_markup(out, "<div class=\"note\"><code>%s</code></div>", names);
    free(names);
}

static void write_checks(struct buf *out, const json_t *gap)
{
    char *classes = set_listing(json_object_get(gap, "classes"), SIZE_MAX);
    char *noun = xasprintf("checks of %s", classes);

    write_names(out, json_object_get(gap, "checks"), noun);
    free(noun);
    free(classes);
}

void page_gaps(struct buf *out, const struct summary *summary)
{
    const char *key;
    json_t *gap;

    if (json_object_size(summary->gaps) + json_object_size(summary->absent_classes) == 0) {
        buf_append_text(out,
                        "<p class=\"note\">Every check reached every tool and parameter.</p>\n");
        return;
    }
    buf_append_text(out,
                    "<p class=\"note\">This report says nothing, good or bad, of what is listed "
                    "here.</p>\n<div class=\"card\"><table class=\"gaps\"><tbody>\n");
    json_object_foreach (summary->gaps, key, gap) {
        emit_markup(out, "<tr><td><span class=\"badge %s\">%s</span></td><td><p>%s</p>",
                    row_is(gap, "verdict", "skipped") ? "skipped" : "inconclusive",
                    row_text(gap, "verdict"), row_text(gap, "reason"));
        write_names(out, json_object_get(gap, "places"), "tools and parameters");
        write_checks(out, gap);
        buf_append_text(out, "</td></tr>\n");
    }
    if (json_object_size(summary->absent_classes) > 0) {
        buf_append_text(out, "<tr><td><span class=\"badge skipped\">not run</span></td>"
                             "<td>No check of these classes was part of this run.");
        write_names(out, summary->absent_classes, "classes");
        buf_append_text(out, "</td></tr>\n");
    }
    buf_append_text(out, TABLE_END);
}

static bool has_run(const json_t *check)
{
    return row_number(check, "pass") || row_number(check, "fail") ||
           row_number(check, "inconclusive");
}

void page_checks(struct buf *out, const struct summary *summary)
{
    static const char *const headings[] = {"Passed",  "Failed", "Inconclusive",
                                           "Skipped", "Cases",  NULL};
    static const char *const keys[] = {"pass", "fail", "inconclusive", "skipped", "cases", NULL};
    size_t count = 0;
    const char *name;
    json_t *check;

    json_object_foreach (summary->checks, name, check)
        count += has_run(check);
    if (count == 0)
        return;
    emit_markup(out, "<details class=\"card appendix\"><summary>%zu check%s ran", count,
                plural(count));
    if (summary->cases > 0)
        emit_markup(out, ", with %zu case%s", summary->cases, plural(summary->cases));
    buf_append_text(out, "</summary><div class=\"scroll\"><table><thead><tr><th>Check</th>");
    write_number_headings(out, headings);
    json_object_foreach (summary->checks, name, check) {
        if (!has_run(check))
            continue;
        emit_markup(out, "<tr><th><code>%s</code></th>", name);
        write_numbers(out, check, keys);
        buf_append_text(out, "</tr>\n");
    }
    buf_append_text(out, TABLE_END "</details>\n");
}
