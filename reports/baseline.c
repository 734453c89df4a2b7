#include "reports/baseline.h"

#include "common/clock.h"
#include "reports/store.h"

#include <string.h>
#include <time.h>

#define DATE_LENGTH 10

bool baseline_is_date(const char *text)
{
    struct tm day = {0};
    char written[DATE_LENGTH + 1];

    /* timegm turns 30 February into a day of March. */
    return strptime(text, "%Y-%m-%d", &day) && timegm(&day) != -1 &&
           strftime(written, sizeof(written), "%Y-%m-%d", &day) == DATE_LENGTH &&
           strcmp(written, text) == 0;
}

json_t *baseline_entry(const json_t *finding, const char *reason, const char *expires)
{
    static const char *const place[] = {"title", "target", "file", "tool", "parameter"};
    json_t *entry =
        json_pack("{ss so}", "id", row_text(finding, "id"), "reason", json_text(reason));

    json_set_text(entry, "expires", expires);
    for (size_t i = 0; i < COUNT_OF(place); i++) {
        if (*row_text(finding, place[i]))
            json_set_text(entry, place[i], row_text(finding, place[i]));
    }
    json_object_set(entry, "checks", json_object_get(finding, "checks"));
    return entry;
}

static json_t *read_findings(struct jsonfile *file, struct error *error)
{
    struct report *report = report_from_json(file->root, error);

    if (!report) {
        error_add_context(error, "%s", file->name);
        return NULL;
    }

    json_t *findings = store_rows(report, TABLE_FINDINGS);
    json_t *entries = json_array();

    EACH_ITEM (finding, findings)
        json_array_append_new(entries, baseline_entry(finding, "Found in an earlier run.", NULL));
    json_decref(findings);
    report_free(report);
    return entries;
}

static bool check_entry(struct jsonfile *file, const char *pointer, json_t *seen,
                        struct error *error)
{
    const char *id = NULL, *reason = NULL, *expires = NULL;
    const struct field fields[] = {
        {"id", FIELD_TEXT, &id, true},
        {"reason", FIELD_TEXT, &reason, true},
        {"expires", FIELD_TEXT, &expires},
        {"title", FIELD_TEXT},
        {"target", FIELD_TEXT},
        {"file", FIELD_TEXT},
        {"tool", FIELD_TEXT},
        {"parameter", FIELD_TEXT},
        {"checks", FIELD_TEXTS},
        {0},
    };

    if (!jsonfile_read(file, pointer, fields, error))
        return false;
    if (!reason[strspn(reason, " \t\n")])
        return jsonfile_fail(file, pointer, error, "\"reason\" must say why this is accepted");
    if (expires && !baseline_is_date(expires))
        return jsonfile_fail(file, pointer, error,
                             "\"expires\" must be a day written YYYY-MM-DD, not \"%s\"", expires);
    if (json_object_get(seen, id))
        return jsonfile_fail(file, pointer, error, "the finding %s is listed twice", id);
    json_object_set_new(seen, id, json_true());
    return true;
}

json_t *baseline_read(struct jsonfile *file, struct error *error)
{
    json_t *entries = NULL;
    const struct field fields[] = {
        {"schema", FIELD_INTEGER},
        {"accepted", FIELD_ARRAY, &entries, true},
        {0},
    };

    if (json_object_get(file->root, "results"))
        return read_findings(file, error);
    if (!jsonfile_check_version(file, REPORT_SCHEMA, error) ||
        !jsonfile_read(file, "", fields, error))
        return NULL;

    json_t *seen = json_object();
    bool valid = true;

    for (size_t i = 0; valid && i < json_array_size(entries); i++) {
        char *pointer = xasprintf("/accepted/%zu", i);

        valid = check_entry(file, pointer, seen, error);
        free(pointer);
    }
    json_decref(seen);
    return valid ? json_incref(entries) : NULL;
}

json_t *baseline_load(const char *path, struct error *error)
{
    struct jsonfile file;

    if (!jsonfile_load(&file, path, error))
        return NULL;

    json_t *entries = baseline_read(&file, error);

    jsonfile_free(&file);
    return entries;
}

void baseline_apply(struct report *report, const json_t *entries)
{
    report->has_baseline = true;
    json_object_clear(report->tables[TABLE_BASELINE]);
    EACH_ITEM (entry, entries)
        store_add(report, TABLE_BASELINE, scrub_row(entry, &report->secrets));
}

static bool has_expired(const json_t *entry)
{
    char now[TIMESTAMP_SIZE];

    clock_timestamp(now);
    return *row_text(entry, "expires") && strncmp(row_text(entry, "expires"), now, DATE_LENGTH) < 0;
}

/* What this run did, in the forms that tell whether a finding was looked for again. */
struct retest {
    const struct report *report;
    json_t *stopped;   /* the targets that have an error */
    json_t *by_tool;   /* the checks of a target that have a result for some tool */
    json_t *unreached; /* the places that no check reached */
    json_t *cleared;   /* the ids that the passed checks would have given to a finding */
};

static const char *const check_key[] = {"target", "check", NULL};
static const char *const place_key[] = {"target", "tool", "parameter", NULL};

/* An entry may be only an id. Its cause was a check, or a whole class; a class is cleared only
 * if none of its checks was left open at that place. */
static void note_cleared(struct retest *retest, const json_t *result, bool whole_scan)
{
    json_t *finding = json_copy((json_t *)result);
    bool passed = row_verdict(result) == VERDICT_PASS &&
                  !json_object_get(retest->stopped, row_text(result, "target"));
    char id[FINDING_ID_SIZE];

    json_set_text(finding, "cause", row_text(result, "check"));
    finding_id(finding, id);
    json_object_set_new(retest->cleared, id, json_boolean(passed));
    json_set_text(finding, "cause", row_text(result, "class"));
    finding_id(finding, id);
    if (whole_scan && !json_is_false(json_object_get(retest->cleared, id)))
        json_object_set_new(retest->cleared, id, json_boolean(passed));
    json_decref(finding);
}

static struct retest retest_of(const struct report *report, const json_t *document)
{
    struct retest retest = {report, json_object(), json_object(), json_object(), json_object()};

    EACH_ROW (row, document, "errors")
        json_object_set_new(retest.stopped, row_text(row, "target"), json_true());
    EACH_ROW (row, document, "untested")
        row_set_add(retest.unreached, row, place_key);
    EACH_ROW (result, document, "results") {
        if (*row_text(result, "tool"))
            row_set_add(retest.by_tool, result, check_key);
        note_cleared(&retest, result, row_count(document, "shards") == 0);
    }
    return retest;
}

/* Looks for the check's result at the very place, then for the tool, then for the target. */
static bool check_passed(const struct retest *retest, const json_t *entry, json_t *check)
{
    json_t *like = json_copy((json_t *)entry);
    const json_t *result;

    json_object_set(like, "check", check);
    result = store_find(retest->report, TABLE_RESULTS, like);
    if (!result && !row_set_has(retest->unreached, like, place_key)) {
        json_object_del(like, "parameter");
        result = store_find(retest->report, TABLE_RESULTS, like);
        json_object_del(like, "tool");
        if (!result && !row_set_has(retest->by_tool, like, check_key))
            result = store_find(retest->report, TABLE_RESULTS, like);
    }
    json_decref(like);
    return row_verdict(result) == VERDICT_PASS;
}

static bool was_fixed(const struct retest *retest, const json_t *entry)
{
    if (row_count(entry, "checks") == 0)
        return row_flag(retest->cleared, row_text(entry, "id"));
    EACH_ROW (check, entry, "checks") {
        if (!check_passed(retest, entry, check))
            return false;
    }
    return !json_object_get(retest->stopped, row_text(entry, "target"));
}

void baseline_judge(const struct report *report, json_t *document)
{
    struct retest retest = retest_of(report, document);

    EACH_ROW (finding, document, "findings") {
        const json_t *entry = store_find(report, TABLE_BASELINE, finding);

        json_set_text(finding, "status", entry && !has_expired(entry) ? "known" : "new");
        if (entry)
            json_object_set_new(finding, "accepted",
                                json_pack("{ss ss*}", "reason", row_text(entry, "reason"),
                                          "expires", json_get_text(entry, "expires")));
    }
    EACH_ROW (entry, document, "baseline") {
        if (store_find(report, TABLE_FINDINGS, entry))
            json_set_text(entry, "status", has_expired(entry) ? "expired" : "known");
        else
            json_set_text(entry, "status", was_fixed(&retest, entry) ? "fixed" : "not-retested");
    }
    json_decref(retest.stopped);
    json_decref(retest.by_tool);
    json_decref(retest.unreached);
    json_decref(retest.cleared);
}
