/* Runs a scan: forks a worker for each job and merges what they found. */
#ifndef HARNESS_RUN_JOBS_H
#define HARNESS_RUN_JOBS_H

#include "harness/run/scan.h"

/* Never NULL: a target that could not be tested is an error in the report. Call it with one thread
 * running. */
struct report *scan_run(const struct scan_options *given);

/* A target file holds a deployment, or a command to scan as if it had been typed. */
void scan_apply_target_file(struct deployment *file, struct scan_options *options);

#endif
