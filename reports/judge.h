/* Works out what follows from a report's rows: which findings count, and the exit code. */
#ifndef REPORTS_JUDGE_H
#define REPORTS_JUDGE_H

#include "reports/report.h"

/* Fills in "gate", each finding's "blocking" and "status", and each baseline entry's "status". */
void judge_document(const struct report *report, json_t *document);
/* Removes from a row what an earlier judgement added, since more rows may change it. */
void judge_forget(json_t *row);

#endif
