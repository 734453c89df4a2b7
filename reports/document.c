/* A report as findings.json, and back. */
#include "common/file.h"
#include "common/jsonfile.h"
#include "common/schema/schema.h"
#include "reports/assets.h"
#include "reports/judge.h"
#include "reports/store.h"

#include <string.h>

/* What a merged report calls itself: its only target, or a count. */
static json_t *overall_target(const json_t *targets)
{
    const json_t *first = json_array_get(targets, 0);
    const char *noun = "sandboxes";

    if (json_array_size(targets) == 1)
        return json_pack("{ss ss}", "name", row_text(first, "name"), "version",
                         row_text(first, "version"));
    EACH_ITEM (target, targets) {
        if (!row_is(target, "kind", "sandbox"))
            noun = "targets";
    }
    return json_pack("{so ss}", "name", json_sprintf("%zu %s", json_array_size(targets), noun),
                     "version", "");
}

/* Leaves out empty tables, and the name of the target from each row if there is only one. */
static void leave_out_the_obvious(json_t *document)
{
    bool single = row_count(document, "targets") == 1;

    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const char *name = store_table_name(table);

        if (table == TABLE_FINDINGS || table == TABLE_BASELINE)
            continue;
        if (row_count(document, name) == 0 && table != TABLE_RESULTS && table != TABLE_UNTESTED)
            json_object_del(document, name);
        EACH_ROW (row, single ? document : NULL, name)
            json_object_del(row, "target");
    }
}

json_t *report_to_json(const struct report *report)
{
    json_t *document =
        json_pack("{si s{ss ss} sO* sn sn}", "schema", REPORT_SCHEMA, "generator", "name",
                  "mcp-assay", "version", ASSAY_VERSION, "run", report->run, "target", "gate");

    for (enum table table = 0; table < TABLE_COUNT; table++)
        json_object_set_new(document, store_table_name(table), store_rows(report, table));
    json_object_set_new(document, "target", overall_target(json_object_get(document, "targets")));
    judge_document(report, document);
    leave_out_the_obvious(document);
    return document;
}

static bool validate(const json_t *document, struct error *error)
{
    static _Thread_local struct schema *schema;
    json_int_t version = json_get_integer(document, "schema", 0);

    if (version > REPORT_SCHEMA)
        return fail(error, "/schema: version %lld needs a newer mcp-assay", version);
    if (!schema) {
        json_t *source = json_loads(report_schemas[0].data, 0, NULL);

        schema = schema_compile(source, error);
        json_decref(source);
    }
    return schema && schema_validate(schema, document, error);
}

static void read_policy(struct report *report, const json_t *document)
{
    const json_t *gate = json_object_get(document, "gate");

    report->has_threshold = severity_parse(row_text(gate, "fail_on"), &report->fail_on);
    report->strict = row_flag(gate, "strict");
    report->has_baseline = json_object_get(document, "baseline") != NULL;
    EACH_ROW (class_name, gate, "require")
        report_require(report, json_string_value(class_name));
}

static void read_table(struct report *report, enum table table, const json_t *document)
{
    EACH_ROW (given, document, store_table_name(table)) {
        json_t *row = scrub_row(given, &report->secrets);

        if (table != TABLE_TARGETS && table != TABLE_BASELINE && !json_get_text(row, "target"))
            json_set_text(row, "target", report->target);
        judge_forget(row);
        store_add(report, table, row);
    }
}

struct report *report_from_json(json_t *document, struct error *error)
{
    if (!validate(document, error))
        return NULL;

    struct report *report = report_new_empty();
    json_t *target = scrub_row(json_object_get(document, "target"), &report->secrets);

    report->target = xstrdup(row_text(target, "name"));
    if (row_count(document, "targets") == 0)
        store_add(report, TABLE_TARGETS, json_incref(target));
    json_decref(target);
    for (enum table table = 0; table < TABLE_COUNT; table++)
        read_table(report, table, document);
    if (json_object_get(document, "run"))
        report->run = scrub_row(json_object_get(document, "run"), &report->secrets);
    read_policy(report, document);
    return report;
}

struct report *report_load(const char *path, struct error *error)
{
    struct jsonfile file;
    struct error cause;

    if (!jsonfile_load(&file, path, error))
        return NULL;

    struct report *report = report_from_json(file.root, &cause);

    if (!report) {
        char *pointer = xstrndup(cause.text, *cause.text == '/' ? strcspn(cause.text, ":") : 0);

        error_set(error, "%s:%d: not a findings file: %s", path, jsonfile_line(&file, pointer),
                  cause.text);
        free(pointer);
    }
    jsonfile_free(&file);
    return report;
}

struct report *report_load_all(const struct strlist *paths, struct error *error)
{
    struct report *merged = report_new_empty();

    for (size_t i = 0; i < paths->count; i++) {
        const char *given = paths->items[i];
        char *path = xasprintf("%s%s", given, file_is_folder(given) ? "/findings.json" : "");
        struct report *report = report_load(path, error);

        free(path);
        if (!report) {
            report_free(merged);
            return NULL;
        }
        report_merge(merged, report);
        report_free(report);
    }
    return merged;
}
