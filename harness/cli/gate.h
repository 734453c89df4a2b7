/* The options that all testing commands share, and how each of them ends.
 *
 *     struct gate gate;
 *     gate_init(&gate);
 *     const struct option_spec options[] = {..., GATE_OPTIONS(&gate), {0}};
 *
 *     if (options_parse(&line, argc, argv, &code) && gate_prepare(&gate, &line, &code))
 *         code = gate_finish(&gate, run_the_tests(...));
 *     gate_free(&gate);
 */
#ifndef HARNESS_CLI_GATE_H
#define HARNESS_CLI_GATE_H

#include "common/options.h"
#include "reports/summary.h"

struct gate {
    const char *output;     /* -o */
    struct strlist classes; /* --class; empty selects all */
    int64_t seed;           /* --seed, or a random one */

    const char *fail_on;
    bool strict;
    struct strlist required;
    const char *baseline_path;
    json_t *baseline;
    json_t *invocation; /* for `replay` */

    struct option_spec options[5];
    struct option_spec policy_options[5]; /* those of them that decide the exit code */
};

#define GATE_OPTIONS(gate)                                                                         \
    {                                                                                              \
        NULL, OPTION_GROUP, (gate)->options                                                        \
    }

/* The gate must stay where it is: its options point into it. */
void gate_init(struct gate *gate);
/* Checks the options, reads the baseline and makes the output folder, all before any testing.
 * False means stop with `*exit_code`. */
bool gate_prepare(struct gate *gate, const struct command_line *line, int *exit_code);
bool gate_selects(const struct gate *gate, const char *class_name);
/* Gives the report the policy and baseline that the options name. */
void gate_apply(const struct gate *gate, struct report *report);
/* Writes findings.json and report.html into a folder, each whole or not at all. */
bool gate_save(const char *folder, const struct summary *summary, struct error *error);
/* Saves the report, prints its summary, frees it, and gives the exit code. Its errors go to
 * stderr. */
int gate_finish(const struct gate *gate, struct report *report);
void gate_free(struct gate *gate);

#endif
