/* The inside of a report: tables of rows, each a JSON object as findings.json has it. Two rows
 * with one key are combined in a way that does not depend on which came first. */
#ifndef REPORTS_STORE_H
#define REPORTS_STORE_H

#include "common/strlist.h"
#include "reports/row.h"

enum table {
    TABLE_TARGETS,
    TABLE_FACTS,
    TABLE_ERRORS,
    TABLE_FINDINGS,
    TABLE_BASELINE,
    TABLE_PROPERTIES,
    TABLE_FUZZING,
    TABLE_SHARDS,
    TABLE_UNTESTED,
    TABLE_RESULTS,
    TABLE_COUNT,
};

struct report {
    char *target; /* the name of the target that additions are about; NULL if there is none */
    json_t *tables[TABLE_COUNT];
    json_t *run; /* time and seed, or NULL */
    struct strlist secrets;

    enum severity fail_on;
    bool has_threshold;
    bool strict;
    bool has_baseline;
    struct strlist required;
};

/* The member of findings.json that holds the table. */
const char *store_table_name(enum table table);
/* Takes over `row`. A finding with no id gets one. */
void store_add(struct report *report, enum table table, json_t *row);
/* The stored row that has the same key as `like`, or NULL. */
const json_t *store_find(const struct report *report, enum table table, const json_t *like);
/* A new array of copies of the rows, in the table's order, with all secrets removed. */
json_t *store_rows(const struct report *report, enum table table);

#define FINDING_ID_SIZE 17
void finding_id(const json_t *finding, char id[FINDING_ID_SIZE]);

/* A new row like this one, with secrets removed and whatever is very long or deep cut. */
json_t *scrub_row(const json_t *row, const struct strlist *secrets);

#endif
