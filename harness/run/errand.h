/* Work on a connected target that is no scan: it runs no check and writes no report. */
#ifndef HARNESS_RUN_ERRAND_H
#define HARNESS_RUN_ERRAND_H

#include "harness/run/scan.h"

/* Brings the target up, lists what it offers and calls options->errand, which reports a failure
 * with scan_fail(). Prints any failure, and returns the exit code. */
int errand_run(const struct scan_options *options);

/* The errand of --dry-run: prints what a scan would send, and calls nothing. */
void errand_print_plan(struct scan *scan);

#endif
