#include "reports/judge.h"

#include "common/exit_code.h"
#include "reports/baseline.h"
#include "reports/store.h"

#include <string.h>

void judge_forget(json_t *row)
{
    json_object_del(row, "blocking");
    json_object_del(row, "status");
    json_object_del(row, "accepted");
}

static bool is_blocking(const struct report *report, const json_t *finding)
{
    json_t *like = json_pack("{ss}", "name", row_text(finding, "target"));
    bool is_static = row_is(store_find(report, TABLE_TARGETS, like), "kind", "inspect");

    json_decref(like);
    return row_severity(finding) >= report->fail_on && !row_is(finding, "status", "known") &&
           (row_confirmed(finding) || report->strict || is_static);
}

/* Drops the shards of each scan that has all its parts, so that it equals the unsplit one. */
static void drop_complete_shards(json_t *document)
{
    json_t *present = json_object();
    json_t *incomplete = json_array();

    for (int pass = 0; pass < 2; pass++) {
        EACH_ROW (shard, document, "shards") {
            const char *count = strchrnul(row_text(shard, "part"), '/');
            char *scan = xasprintf("%s%s", row_text(shard, "target"), count);
            json_int_t parts = json_get_integer(present, scan, 0);

            if (pass == 0)
                json_object_set_new(present, scan, json_integer(parts + 1));
            else if (!*count || parts < strtoll(count + 1, NULL, 10))
                json_array_append(incomplete, shard);
            free(scan);
        }
    }
    json_object_set_new(document, "shards", incomplete);
    json_decref(present);
}

/* A worker or a shard that had no tool for a check says so; another may have had one. */
static void drop_superseded_skips(json_t *document)
{
    static const char *const members[] = {"target", "check", NULL};
    json_t *carried_out = json_object();
    json_t *kept = json_array();

    EACH_ROW (result, document, "results") {
        if (*row_text(result, "tool") && row_verdict(result) != VERDICT_SKIPPED)
            row_set_add(carried_out, result, members);
    }
    EACH_ROW (result, document, "results") {
        if (*row_text(result, "tool") || row_verdict(result) != VERDICT_SKIPPED ||
            !row_set_has(carried_out, result, members))
            json_array_append(kept, result);
    }
    json_object_set_new(document, "results", kept);
    json_decref(carried_out);
}

/* Why the run proves too little to pass, besides its errors. */
static json_t *shortfalls(const struct report *report, const json_t *document)
{
    json_t *tested = json_object();
    json_t *reasons = json_array();

    EACH_ROW (result, document, "results") {
        if (row_verdict(result) == VERDICT_PASS || row_verdict(result) == VERDICT_FAIL)
            json_object_set_new(tested, row_text(result, "class"), json_true());
    }
    EACH_ROW (finding, document, "findings")
        json_object_set_new(tested, row_text(finding, "class"), json_true());
    /* One part of a scan may have had nothing to do. */
    if (json_object_size(tested) + row_count(document, "errors") + row_count(document, "shards") ==
        0)
        json_array_append_new(reasons, json_string("No check could be carried out."));
    for (size_t i = 0; i < report->required.count; i++) {
        const char *name = report->required.items[i];

        if (!json_object_get(tested, name))
            json_array_append_new(reasons,
                                  json_sprintf("The required class %s was not tested.", name));
    }
    json_decref(tested);
    return reasons;
}

void judge_document(const struct report *report, json_t *document)
{
    enum exit_code exit_code = EXIT_CLEAN;
    json_t *required = json_array();

    drop_complete_shards(document);
    drop_superseded_skips(document);
    if (report->has_baseline)
        baseline_judge(report, document);
    else
        json_object_del(document, "baseline");

    json_t *unmet = shortfalls(report, document);

    if (json_array_size(unmet) + row_count(document, "errors") > 0)
        exit_code = EXIT_UNTESTED;
    EACH_ROW (finding, document, "findings") {
        bool blocking = is_blocking(report, finding);

        json_object_set_new(finding, "blocking", json_boolean(blocking));
        if (blocking)
            exit_code = EXIT_FINDINGS;
    }
    for (size_t i = 0; i < report->required.count; i++)
        json_array_append_new(required, json_string(report->required.items[i]));
    json_object_set_new(document, "gate",
                        json_pack("{si ss sb so so}", "exit_code", exit_code, "fail_on",
                                  severity_name(report->fail_on), "strict", report->strict,
                                  "require", required, "unmet", unmet));
}
