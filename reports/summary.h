/* A judged report with the counts, sentences and groupings that several formats show. */
#ifndef REPORTS_SUMMARY_H
#define REPORTS_SUMMARY_H

#include "reports/report.h"

struct summary {
    json_t *document; /* findings.json */
    int exit_code;
    enum verdict tone; /* a pass with inconclusive results is inconclusive */
    char *headline;    /* "Failed: 2 findings at or above medium" */
    char *detail;      /* a sentence or two more; may hold the target's words */
    bool several_targets;
    bool about_sandboxes; /* the first target is that of `mcp-assay sandbox` */

    size_t severities[SEVERITY_COUNT];
    size_t verdicts[VERDICT_COUNT];
    size_t cases;

    /* For each check that has results: {"class", "cases", and a count under the name of
     * each verdict}, and the "reason" of one that is skipped or inconclusive. */
    json_t *checks;
    /* What was not tested, by reason: {"verdict", "reason", and the sets "checks", "classes" and
     * "places"}. A set
     * is an object whose names are its elements. */
    json_t *gaps;
    /* The names of the catalogue's classes that have no result at all. */
    json_t *absent_classes;
    /* The sandbox table: {"targets": set, "rows": {label: {"group", "cells": {target: row}}}}. */
    json_t *sandboxes;

    /* The file that SARIF names for a finding that lies in none; may be NULL. */
    const char *location;
};

void summary_init(struct summary *summary, const struct report *report);
void summary_free(struct summary *summary);

/* The name of the target that a row is about. */
const char *summary_target(const struct summary *summary, const json_t *row);
/* row_place, with the target before it if there are several. The caller frees it. */
NEVER_NULL char *summary_place(const struct summary *summary, const json_t *row);
/* How many entries of the baseline have this status. */
size_t summary_baseline_count(const struct summary *summary, const char *status);

/* "s", unless the count is 1. */
const char *plural(size_t count);
/* About `limit` names of a set, joined by commas, and how many more. The caller frees it. */
NEVER_NULL char *set_listing(const json_t *set, size_t limit);
/* A gap in one line: up to `limit` of its places, or else checks, and the reason. */
NEVER_NULL char *gap_listing(const json_t *gap, size_t limit);
/* Of a row of "fuzzing", in percent. */
double fuzzing_coverage(const json_t *row);

#endif
