/* Findings that were accepted: they are shown, and do not fail the gate until they expire. */
#ifndef REPORTS_BASELINE_H
#define REPORTS_BASELINE_H

#include "common/jsonfile.h"
#include "reports/report.h"

/* The entries of a baseline file (schemas/baseline.schema.json), as a new array. An earlier
 * findings.json serves too, and accepts all of its findings. */
json_t *baseline_read(struct jsonfile *file, struct error *error);
json_t *baseline_load(const char *path, struct error *error);

/* An entry that accepts `finding`, and says enough to tell later whether it was fixed. */
json_t *baseline_entry(const json_t *finding, const char *reason, const char *expires);
/* Whether the text is a day that exists, written YYYY-MM-DD. */
bool baseline_is_date(const char *text);

/* Replaces the report's baseline. */
void baseline_apply(struct report *report, const json_t *entries);
/* Marks findings as new or known, and entries as known, expired, fixed or not-retested. */
void baseline_judge(const struct report *report, json_t *document);

#endif
