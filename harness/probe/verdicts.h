/* Turns a concluded trial into findings, results and rows of the sandbox table. */
#ifndef HARNESS_PROBE_VERDICTS_H
#define HARNESS_PROBE_VERDICTS_H

#include "harness/checks/check.h"
#include "harness/probe/trial.h"

/* Where the probe went through. All members may be NULL. */
struct probed_place {
    const char *tool;
    const char *parameter;
    json_t *evidence; /* for every finding */
};

/* Whether a check file may name this sign. */
bool probe_sign_exists(const char *name);
/* Those checks that name no sign are passed over. */
void probe_report(struct report *report, const struct check_list *checks, const struct trial *trial,
                  struct probed_place place);

#endif
