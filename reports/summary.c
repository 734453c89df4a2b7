#include "reports/summary.h"

#include "common/exit_code.h"
#include "reports/catalogue.h"
#include "reports/row.h"

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

char *set_listing(const json_t *set, size_t limit)
{
    struct buf listing = BUF_UNBOUNDED;
    size_t shown = 0;
    const char *name;
    json_t *unused;

    json_object_foreach ((json_t *)set, name, unused) {
        if (shown == limit && shown + 1 < json_object_size(set)) {
            buf_printf(&listing, " and %zu more", json_object_size(set) - shown);
            break;
        }
        buf_printf(&listing, "%s%s", shown++ ? ", " : "", name);
    }
    return buf_take(&listing);
}

char *gap_listing(const json_t *gap, size_t limit)
{
    const json_t *places = json_object_get(gap, "places");
    char *names = set_listing(places ? places : json_object_get(gap, "checks"), limit);
    char *line = xasprintf("%s%s%s", names, *names ? ": " : "", row_text(gap, "reason"));

    free(names);
    return line;
}

double fuzzing_coverage(const json_t *row)
{
    size_t lines = row_number(row, "lines");

    return lines ? 100.0 * (double)row_number(row, "lines_covered") / (double)lines : 0;
}

const char *summary_target(const struct summary *summary, const json_t *row)
{
    return json_get_text_or(row, "target",
                            row_text(json_object_get(summary->document, "target"), "name"));
}

char *summary_place(const struct summary *summary, const json_t *row)
{
    char *place = row_place(row);

    if (!summary->several_targets)
        return place;

    char *whole = xasprintf("%s%s%s", row_text(row, "target"),
                            *place && *row_text(row, "target") ? ": " : "", place);

    free(place);
    return whole;
}

size_t summary_baseline_count(const struct summary *summary, const char *status)
{
    size_t count = 0;

    EACH_ROW (entry, summary->document, "baseline")
        count += row_is(entry, "status", status);
    return count;
}

static void increase(json_t *object, const char *key, size_t amount)
{
    size_t sum = row_number(object, key) + amount;

    json_object_set_new(object, key, json_integer((json_int_t)sum));
}

static void add_gap(struct summary *summary, const json_t *row, const char *verdict,
                    const char *reason)
{
    char *key = xasprintf("%s %s", verdict, reason);
    char *place = summary_place(summary, row);
    json_t *gap = json_ensure_object(summary->gaps, key);

    json_set_text(gap, "verdict", verdict);
    json_set_text(gap, "reason", reason);
    if (*row_text(row, "check")) {
        json_object_set_new(json_ensure_object(gap, "checks"), row_text(row, "check"), json_true());
        json_object_set_new(json_ensure_object(gap, "classes"), row_text(row, "class"),
                            json_true());
    }
    if (*place)
        json_object_set_new(json_ensure_object(gap, "places"), place, json_true());
    free(place);
    free(key);
}

static void find_gaps(struct summary *summary)
{
    static const enum verdict open[] = {VERDICT_INCONCLUSIVE, VERDICT_SKIPPED};

    EACH_ROW (shard, summary->document, "shards") {
        char *reason = xasprintf("This holds part %s of a scan, and not all other parts.",
                                 row_text(shard, "part"));

        add_gap(summary, shard, "not reached", reason);
        free(reason);
    }
    EACH_ROW (row, summary->document, "untested")
        add_gap(summary, row, "not reached", row_text(row, "reason"));
    for (size_t i = 0; i < COUNT_OF(open); i++) {
        EACH_ROW (result, summary->document, "results") {
            if (row_verdict(result) == open[i])
                add_gap(summary, result, verdict_name(open[i]), row_text(result, "reason"));
        }
    }
}

static void count_results(struct summary *summary)
{
    json_t *classes = json_object();

    EACH_ROW (finding, summary->document, "findings") {
        summary->severities[row_severity(finding)]++;
        json_ensure_object(classes, row_text(finding, "class"));
    }
    EACH_ROW (result, summary->document, "results") {
        enum verdict verdict = row_verdict(result);
        json_t *check = json_ensure_object(summary->checks, row_text(result, "check"));

        summary->verdicts[verdict]++;
        summary->cases += row_number(result, "cases");
        json_ensure_object(classes, row_text(result, "class"));
        json_object_set(check, "class", json_object_get(result, "class"));
        increase(check, verdict_name(verdict), 1);
        increase(check, "cases", row_number(result, "cases"));
        if (verdict == VERDICT_INCONCLUSIVE ||
            (verdict == VERDICT_SKIPPED && !json_get_text(check, "reason")))
            json_set_text(check, "reason", row_text(result, "reason"));
    }
    for (size_t i = 0; catalogue_at(i); i++) {
        if (!json_object_get(classes, catalogue_at(i)->name))
            json_ensure_object(summary->absent_classes, catalogue_at(i)->name);
    }
    json_decref(classes);
}

static void lay_out_sandboxes(struct summary *summary)
{
    EACH_ROW (property, summary->document, "properties") {
        const char *target = summary_target(summary, property);
        json_t *row = json_ensure_object(json_ensure_object(summary->sandboxes, "rows"),
                                         row_text(property, "label"));

        json_ensure_object(json_ensure_object(summary->sandboxes, "targets"), target);
        json_set_text(row, "group", row_text(property, "group"));
        json_object_set(json_ensure_object(row, "cells"), target, property);
    }
}

static char *headline(const struct summary *summary, size_t blocking)
{
    const char *threshold = row_text(json_object_get(summary->document, "gate"), "fail_on");
    const char *new = json_object_get(summary->document, "baseline") ? "new " : "";
    const char *passed = summary->tone == VERDICT_PASS ? "Passed" : "Passed, with gaps";

    if (summary->exit_code == EXIT_FINDINGS)
        return xasprintf("Failed: %zu %sfinding%s at or above %s", blocking, new, plural(blocking),
                         threshold);
    if (summary->exit_code == EXIT_UNTESTED)
        return xstrdup(summary->verdicts[VERDICT_PASS] ? "Could not test in full"
                                                       : "Could not test");
    if (row_count(summary->document, "findings") == 0)
        return xasprintf("%s: no findings", passed);
    return xasprintf("%s: no finding fails the gate", passed);
}

static void add_clause(struct buf *text, size_t count, const char *one, const char *several)
{
    if (count > 0)
        buf_printf(text, "%s%zu %s.", text->length ? " " : "", count, count == 1 ? one : several);
}

static void describe(struct summary *summary)
{
    const json_t *gate = json_object_get(summary->document, "gate");
    size_t confirmed = 0, blocking = 0, known = 0, below = 0, suspected = 0;
    enum severity fail_on = SEVERITY_MEDIUM;
    struct buf detail = BUF_UNBOUNDED;

    severity_parse(row_text(gate, "fail_on"), &fail_on);
    EACH_ROW (finding, summary->document, "findings") {
        if (row_flag(finding, "blocking")) {
            blocking++;
            confirmed += row_confirmed(finding);
        } else if (row_is(finding, "status", "known")) {
            known++;
        } else if (row_severity(finding) < fail_on) {
            below++;
        } else {
            suspected++;
        }
    }
    if (confirmed > 0 && confirmed == blocking)
        buf_printf(&detail, "%s is confirmed by an observed effect.", blocking > 1 ? "Each" : "It");
    else
        add_clause(&detail, confirmed, "is confirmed", "are confirmed");
    add_clause(&detail, blocking - confirmed, "is suspected", "are suspected");
    add_clause(&detail, known, "known finding is accepted", "known findings are accepted");
    add_clause(&detail, suspected, "suspected finding would count under --strict",
               "suspected findings would count under --strict");
    add_clause(&detail, below, "finding is below the threshold",
               "findings are below the threshold");
    add_clause(&detail, summary_baseline_count(summary, "fixed"), "earlier finding is fixed",
               "earlier findings are fixed");
    add_clause(&detail, summary_baseline_count(summary, "not-retested"),
               "earlier finding was not retested", "earlier findings were not retested");
    add_clause(&detail, summary->verdicts[VERDICT_INCONCLUSIVE], "result is inconclusive",
               "results are inconclusive");
    EACH_ROW (reason, gate, "unmet")
        buf_printf(&detail, "%s%s", detail.length ? " " : "", json_string_value(reason));
    summary->headline = headline(summary, blocking);
    summary->detail = buf_take(&detail);
}

void summary_init(struct summary *summary, const struct report *report)
{
    json_t *document = report_to_json(report);

    *summary = (struct summary){
        .document = document,
        .exit_code = (int)row_number(json_object_get(document, "gate"), "exit_code"),
        .several_targets = row_count(document, "targets") > 1,
        .about_sandboxes = row_is(json_at(document, "/targets/0"), "kind", "sandbox"),
        .checks = json_object(),
        .gaps = json_object(),
        .absent_classes = json_object(),
        .sandboxes = json_object(),
    };
    count_results(summary);
    find_gaps(summary);
    lay_out_sandboxes(summary);
    if (summary->exit_code == EXIT_FINDINGS)
        summary->tone = VERDICT_FAIL;
    else if (summary->exit_code == EXIT_UNTESTED || summary->verdicts[VERDICT_INCONCLUSIVE] > 0)
        summary->tone = VERDICT_INCONCLUSIVE;
    else
        summary->tone = VERDICT_PASS;
    describe(summary);
}

void summary_free(struct summary *summary)
{
    json_decref(summary->document);
    json_decref(summary->checks);
    json_decref(summary->gaps);
    json_decref(summary->absent_classes);
    json_decref(summary->sandboxes);
    free(summary->headline);
    free(summary->detail);
}
