#include "reports/store.h"

#include "common/encoding.h"

#include <string.h>

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

struct table_kind {
    const char *name;
    const char *key[6];
    /* Optional: negative if `left` is the one to keep. The rest of the row breaks a tie. */
    int (*prefer)(const json_t *left, const json_t *right);
    /* Optional: moves into `kept` what must not be lost with `dropped`. */
    void (*absorb)(json_t *kept, const json_t *dropped);
    /* Optional: the order of the output, if not that of the key. */
    int (*order)(const json_t *left, const json_t *right);
    bool keeps_order;
};

static int compare_members(const json_t *left, const json_t *right, const char *const *members)
{
    int order = 0;

    for (; *members && order == 0; members++)
        order = strcmp(row_text(left, *members), row_text(right, *members));
    return order;
}

/* Not "checks" and the like, which depend on what a row has absorbed so far. */
static int compare_content(const json_t *left, const json_t *right)
{
    static const char *const members[] = {"check", "reason", "value", "version", "kind", NULL};
    int order = compare_members(left, right, members);

    if (order == 0 && json_object_get(left, "evidence")) {
        char *left_text = json_compact(json_object_get(left, "evidence"));
        char *right_text = json_compact(json_object_get(right, "evidence"));

        order = strcmp(left_text, right_text);
        free(left_text);
        free(right_text);
    }
    return order;
}

static int prefer_stronger_proof(const json_t *left, const json_t *right)
{
    int order = COMPARE(row_confirmed(right), row_confirmed(left));

    if (order == 0)
        order = COMPARE(row_severity(right), row_severity(left));
    if (order == 0)
        order = COMPARE(json_get_integer(left, "rank", 0), json_get_integer(right, "rank", 0));
    return order ? order : COMPARE(row_number(left, "line"), row_number(right, "line"));
}

static int prefer_worse_verdict(const json_t *left, const json_t *right)
{
    int order = COMPARE(row_verdict(right), row_verdict(left));

    return order ? order : COMPARE(row_is(left, "reason", ""), row_is(right, "reason", ""));
}

static int prefer_versioned(const json_t *left, const json_t *right)
{
    return COMPARE(row_is(left, "version", ""), row_is(right, "version", ""));
}

static int prefer_longer_run(const json_t *left, const json_t *right)
{
    return COMPARE(row_number(right, "executions"), row_number(left, "executions"));
}

static void unite(json_t *kept, const json_t *dropped, const char *key)
{
    struct strlist texts = {0};
    json_t *united = json_array();

    EACH_ROW (text, kept, key)
        strlist_add(&texts, json_string_value(text));
    EACH_ROW (text, dropped, key)
        strlist_add(&texts, json_string_value(text));
    strlist_sort(&texts);
    for (size_t i = 0; i < texts.count; i++) {
        if (i == 0 || strcmp(texts.items[i - 1], texts.items[i]) != 0)
            json_array_append_new(united, json_string(texts.items[i]));
    }
    json_object_set_new(kept, key, united);
    strlist_free(&texts);
}

static void absorb_proofs(json_t *kept, const json_t *dropped)
{
    unite(kept, dropped, "checks");
    unite(kept, dropped, "advisories");
}

static void absorb_cases(json_t *kept, const json_t *dropped)
{
    size_t cases = row_number(kept, "cases") + row_number(dropped, "cases");

    if (cases > 0)
        json_object_set_new(kept, "cases",
                            json_integer(cases < INT32_MAX ? (int)cases : INT32_MAX));
}

static int order_findings(const json_t *left, const json_t *right)
{
    static const char *const place[] = {"target", "file", "tool", "parameter", "check", NULL};
    int order = COMPARE(row_confirmed(right), row_confirmed(left));

    if (order == 0)
        order = COMPARE(row_severity(right), row_severity(left));
    return order ? order : compare_members(left, right, place);
}

static const struct table_kind kinds[TABLE_COUNT] = {
    [TABLE_TARGETS] = {"targets", {"name"}, prefer_versioned, .keeps_order = true},
    [TABLE_FACTS] = {"facts", {"target", "label"}, .keeps_order = true},
    [TABLE_ERRORS] = {"errors", {"target", "message"}},
    [TABLE_FINDINGS] = {"findings", {"id"}, prefer_stronger_proof, absorb_proofs, order_findings},
    [TABLE_BASELINE] = {"baseline", {"id"}},
    [TABLE_PROPERTIES] = {"properties",
                          {"target", "label"},
                          prefer_worse_verdict,
                          .keeps_order = true},
    [TABLE_FUZZING] = {"fuzzing", {"target", "name", "engine"}, prefer_longer_run},
    [TABLE_SHARDS] = {"shards", {"target", "part"}},
    [TABLE_UNTESTED] = {"untested", {"target", "tool", "parameter", "reason"}},
    [TABLE_RESULTS] = {"results",
                       {"target", "check", "tool", "parameter"},
                       prefer_worse_verdict,
                       absorb_cases},
};

const char *store_table_name(enum table table)
{
    return kinds[table].name;
}

void finding_id(const json_t *finding, char id[FINDING_ID_SIZE])
{
    static const char *const members[] = {"target",    "class", "cause", "tool",
                                          "parameter", "file",  NULL};
    char *key = row_key(finding, members);
    char digest[SHA256_HEX_SIZE];

    sha256_hex(key, strlen(key), digest);
    memcpy(id, digest, FINDING_ID_SIZE - 1);
    id[FINDING_ID_SIZE - 1] = '\0';
    free(key);
}

/* Gives a finding what its maker may leave out, with the id as its first member. */
static json_t *complete_finding(json_t *row)
{
    char id[FINDING_ID_SIZE];

    if (!json_get_text(row, "cause"))
        json_set_text(row, "cause", row_text(row, "check"));
    if (row_count(row, "checks") == 0)
        json_object_set_new(row, "checks", json_pack("[s]", row_text(row, "check")));
    absorb_proofs(row, NULL);
    finding_id(row, id);

    json_t *finding = json_pack("{ss}", "id", id);

    json_object_update_new(finding, row);
    return finding;
}

void store_add(struct report *report, enum table table, json_t *row)
{
    const struct table_kind *kind = &kinds[table];

    if (table == TABLE_FINDINGS)
        row = complete_finding(row);

    char *key = row_key(row, kind->key);
    json_t *other = json_incref(json_object_get(report->tables[table], key));

    if (other) {
        int order = kind->prefer ? kind->prefer(other, row) : 0;

        if ((order ? order : compare_content(other, row)) <= 0) {
            json_t *newer = row;

            row = other;
            other = newer;
        }
        if (kind->absorb)
            kind->absorb(row, other);
    }
    json_object_set_new_nocheck(report->tables[table], key, row);
    json_decref(other);
    free(key);
}

const json_t *store_find(const struct report *report, enum table table, const json_t *like)
{
    char *key = row_key(like, kinds[table].key);
    const json_t *row = json_object_get(report->tables[table], key);

    free(key);
    return row;
}

static int compare_rows(const void *left_slot, const void *right_slot, void *context)
{
    const struct table_kind *kind = context;
    const json_t *left = *(json_t *const *)left_slot;
    const json_t *right = *(json_t *const *)right_slot;
    int order = kind->order ? kind->order(left, right) : 0;

    return order ? order : compare_members(left, right, kind->key);
}

json_t *store_rows(const struct report *report, enum table table)
{
    json_t **rows = xcalloc(json_object_size(report->tables[table]) + 1, sizeof(json_t *));
    json_t *array = json_array();
    size_t count = 0;
    const char *key;
    json_t *row;

    json_object_foreach (report->tables[table], key, row)
        rows[count++] = report->secrets.count ? scrub_row(row, &report->secrets) : json_copy(row);
    if (!kinds[table].keeps_order)
        qsort_r(rows, count, sizeof(json_t *), compare_rows, (void *)&kinds[table]);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, rows[i]);
    free(rows);
    return array;
}
