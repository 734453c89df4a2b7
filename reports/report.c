#include "reports/report.h"

#include "common/clock.h"
#include "common/encoding.h"
#include "common/text.h"
#include "reports/catalogue.h"
#include "reports/store.h"

#include <string.h>

/* Removing anything shorter would garble the report and protect nothing. */
#define SHORTEST_SECRET 4

struct report *report_new_empty(void)
{
    struct report *report = xcalloc(1, sizeof(*report));

    for (size_t table = 0; table < TABLE_COUNT; table++)
        report->tables[table] = json_object();
    report->fail_on = SEVERITY_MEDIUM;
    return report;
}

static json_t *new_target(const struct report *report, const char *kind, const char *name,
                          const char *version)
{
    json_t *given = json_pack("{so so ss}", "name", json_text(name), "version",
                              json_text(version ? version : ""), "kind", kind);
    json_t *target = scrub_row(given, &report->secrets);

    json_decref(given);
    return target;
}

struct report *report_new(const char *kind, const char *name, const char *version)
{
    struct report *report = report_new_empty();
    json_t *target = new_target(report, kind, name, version);

    report->target = xstrdup(row_text(target, "name"));
    store_add(report, TABLE_TARGETS, target);
    return report;
}

void report_free(struct report *report)
{
    if (!report)
        return;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        json_decref(report->tables[table]);
    json_decref(report->run);
    strlist_free(&report->secrets);
    strlist_free(&report->required);
    free(report->target);
    free(report);
}

static void move_rows(struct report *report, enum table table, const char *from, const char *to)
{
    json_t *rows = report->tables[table];
    const char *key;
    json_t *row;

    report->tables[table] = json_object();
    json_object_foreach (rows, key, row) {
        if (row_is(row, "target", from)) {
            json_set_text(row, "target", to);
            if (table == TABLE_FINDINGS)
                json_object_del(row, "id");
        }
        store_add(report, table, json_incref(row));
    }
    json_decref(rows);
}

void report_set_target(struct report *report, const char *name, const char *version)
{
    json_t *targets = report->tables[TABLE_TARGETS];
    json_t *renamed = NULL;
    const char *key;
    json_t *target;

    json_object_foreach (targets, key, target) {
        if (row_is(target, "name", report->target)) {
            renamed = new_target(report, row_text(target, "kind"), name, version);
            json_object_del(targets, key);
            break;
        }
    }
    if (!renamed)
        renamed = new_target(report, "scan", name, version);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        move_rows(report, table, report->target, row_text(renamed, "name"));
    free(report->target);
    report->target = xstrdup(row_text(renamed, "name"));
    store_add(report, TABLE_TARGETS, renamed);
}

/* Takes over `row`, which is about the report's own target. */
static void add(struct report *report, enum table table, json_t *row)
{
    json_t *scrubbed = scrub_row(row, &report->secrets);

    json_set_text(scrubbed, "target", report->target ? report->target : "");
    store_add(report, table, scrubbed);
    json_decref(row);
}

static json_t *new_row(const char *check, const char *tool, const char *parameter)
{
    json_t *row = json_object();

    if (check) {
        json_set_text(row, "check", check);
        json_object_set_new(row, "class", json_stringn(check, strcspn(check, "/")));
    }
    json_set_text(row, "tool", tool);
    json_set_text(row, "parameter", parameter);
    return row;
}

static json_t *cwe_of(const struct finding *finding, const struct weakness_class *class)
{
    if (json_array_size(finding->cwe) > 0)
        return json_incref(finding->cwe);
    return class ? json_pack("[O]", json_array_get(class->cwe, 0)) : json_array();
}

static json_t *advisories_of(const struct finding *finding, const struct weakness_class *class)
{
    if (json_array_size(finding->advisories) > 0)
        return json_incref(finding->advisories);

    json_t *ids = json_array();

    EACH_ITEM (advisory, class ? class->advisories : NULL)
        json_array_append(ids, json_object_get(advisory, "id"));
    return ids;
}

void report_add_finding(struct report *report, const struct finding *finding)
{
    const struct weakness_class *class = catalogue_class_of(finding->check);
    json_t *row = new_row(finding->check, finding->tool ? finding->tool : "",
                          finding->parameter ? finding->parameter : "");
    json_t *evidence = json_object();

    json_set_text(row, "file", finding->file);
    if (finding->line > 0)
        json_object_set_new(row, "line", json_integer(finding->line));
    json_set_text(row, "title", finding->title ? finding->title : row_title(row));
    json_set_text(row, "severity", severity_name(finding->severity));
    json_set_text(row, "confidence", confidence_name(finding->confidence));
    json_object_set_new(row, "cwe", cwe_of(finding, class));
    json_object_set_new(row, "advisories", advisories_of(finding, class));
    json_set_text(evidence, "effect", finding->effect);
    json_object_update_missing(evidence, finding->evidence);
    json_object_set_new(row, "evidence", evidence);
    json_set_text(row, "remediation", class ? class->fix : "");
    json_set_text(row, "remediation", finding->remediation);
    json_set_text(row, "cause", finding->cause);
    json_object_set_new(row, "rank", json_integer(finding->rank));
    add(report, TABLE_FINDINGS, row);

    report_add_result(report, &(struct result){finding->check, finding->tool, finding->parameter,
                                               VERDICT_FAIL, finding->title});
}

void report_add_result(struct report *report, const struct result *result)
{
    json_t *row = new_row(result->check, result->tool, result->parameter);

    json_set_text(row, "verdict", verdict_name(result->verdict));
    json_set_text(row, "reason", result->reason ? result->reason : "");
    if (result->cases > 0 && result->verdict != VERDICT_SKIPPED)
        json_object_set_new(row, "cases", json_integer((json_int_t)result->cases));
    add(report, TABLE_RESULTS, row);
}

void report_add_untested(struct report *report, const char *tool, const char *parameter,
                         const char *reason)
{
    json_t *row = new_row(NULL, tool, parameter);

    json_set_text(row, "reason", reason);
    add(report, TABLE_UNTESTED, row);
}

void report_add_error(struct report *report, const char *message)
{
    add(report, TABLE_ERRORS, json_pack("{so}", "message", json_text(message)));
}

void report_add_fact(struct report *report, const char *label, const char *value)
{
    if (value)
        add(report, TABLE_FACTS,
            json_pack("{so so}", "label", json_text(label), "value", json_text(value)));
}

void report_add_property(struct report *report, const char *group, const char *label,
                         const char *value, enum verdict verdict)
{
    add(report, TABLE_PROPERTIES,
        json_pack("{so so so ss}", "group", json_text(group), "label", json_text(label), "value",
                  json_text(value), "verdict", verdict_name(verdict)));
}

void report_set_shard(struct report *report, unsigned index, unsigned count)
{
    if (count > 1)
        add(report, TABLE_SHARDS, json_pack("{so}", "part", json_sprintf("%u/%u", index, count)));
}

void report_stamp(struct report *report, int64_t seed)
{
    char time[TIMESTAMP_SIZE];

    clock_timestamp(time);
    json_decref(report->run);
    report->run = json_pack("{ss sI}", "time", time, "seed", (json_int_t)seed);
}

void report_redact(struct report *report, const char *secret)
{
    if (!secret || strlen(secret) < SHORTEST_SECRET)
        return;

    /* As it would also show inside a URL, and inside JSON that is quoted as text. */
    json_t *string = json_text(secret);
    char *quoted = json_compact(string);
    char *encoded = percent_encode(secret);

    quoted[strlen(quoted) - 1] = '\0';
    strlist_add_unique(&report->secrets, json_string_value(string));
    strlist_add_unique(&report->secrets, quoted + 1);
    strlist_add_unique(&report->secrets, encoded);
    json_decref(string);
    free(quoted);
    free(encoded);
}

void report_set_threshold(struct report *report, enum severity fail_on)
{
    report->fail_on = fail_on;
    report->has_threshold = true;
}

void report_set_strict(struct report *report)
{
    report->strict = true;
}

void report_require(struct report *report, const char *class_name)
{
    strlist_add_unique(&report->required, class_name);
    strlist_sort(&report->required);
}

static void merge_policy(struct report *into, const struct report *from)
{
    if (from->has_threshold && (!into->has_threshold || from->fail_on < into->fail_on))
        report_set_threshold(into, from->fail_on);
    into->strict |= from->strict;
    into->has_baseline |= from->has_baseline;
    for (size_t i = 0; i < from->required.count; i++)
        report_require(into, from->required.items[i]);
}

void report_merge(struct report *into, const struct report *from)
{
    const char *key;
    json_t *row;

    for (enum table table = 0; table < TABLE_COUNT; table++) {
        json_object_foreach (from->tables[table], key, row)
            store_add(into, table, json_copy(row));
    }
    for (size_t i = 0; i < from->secrets.count; i++)
        strlist_add_unique(&into->secrets, from->secrets.items[i]);
    if (!into->target && from->target)
        into->target = xstrdup(from->target);
    if (strcmp(row_text(from->run, "time"), row_text(into->run, "time")) > 0) {
        json_decref(into->run);
        into->run = json_incref(from->run);
    }
    merge_policy(into, from);
}

size_t report_finding_count(const struct report *report)
{
    return json_object_size(report->tables[TABLE_FINDINGS]);
}
