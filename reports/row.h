/* Reads the members of a row of a findings document: a finding, a result, and so on. */
#ifndef REPORTS_ROW_H
#define REPORTS_ROW_H

#include "common/json.h"
#include "reports/report.h"

/* Runs the statement that follows with `item` as each element of an array, which may be NULL. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here.
#define EACH_ITEM(item, array)                                                                     \
    for (size_t item##_index = 0, item##_more = 1; item##_more; item##_more = 0)                   \
        for (json_t * item; (item = json_array_get(array, item##_index)); item##_index++)
// NOLINTEND(bugprone-macro-parentheses)

/* The same for the array under `key`. */
#define EACH_ROW(row, object, key) EACH_ITEM (row, json_object_get(object, key))

/* "" if the member is absent. */
const char *row_text(const json_t *row, const char *key);
bool row_is(const json_t *row, const char *key, const char *text);
bool row_flag(const json_t *row, const char *key);
size_t row_number(const json_t *row, const char *key);
/* The length of the array under `key`. */
size_t row_count(const json_t *object, const char *key);

enum severity row_severity(const json_t *finding);
bool row_confirmed(const json_t *finding);
enum verdict row_verdict(const json_t *row);

/* The title of a finding, or else of its class. */
const char *row_title(const json_t *finding);
const char *row_effect(const json_t *finding);
/* "read_file /path" or "mcp.json:3 server"; "" for the target as a whole. The caller frees it. */
NEVER_NULL char *row_place(const json_t *row);

/* A member name under which a JSON object can index rows by these texts. The caller frees it.
 * It is not UTF-8, so it takes the _nocheck setters. */
NEVER_NULL char *row_key(const json_t *row, const char *const *members);
/* A JSON object as a set of such keys. */
void row_set_add(json_t *set, const json_t *row, const char *const *members);
bool row_set_has(const json_t *set, const json_t *row, const char *const *members);

#endif
