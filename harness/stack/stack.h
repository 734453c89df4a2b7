/* The reference stack as a target. The harness knows its programs by name and its configs as data
 * (targets/lab/), and scans it as it would any HTTP server. */
#ifndef HARNESS_STACK_STACK_H
#define HARNESS_STACK_STACK_H

#include "harness/run/scan.h"
#include "harness/stack/flaws.h"

struct stack {
    json_t *values; /* of the placeholders in the configs */
    char *name;
    struct strlist command;
    struct strlist environment;
    struct strlist mounts;
};

/* Only the local ones work in a lab with no route out. */
bool stack_has_backend(const char *name);
/* Fills in the target's part of `options`, which then borrows from the stack. `flaw` may be NULL.
 * Free the stack either way. */
bool stack_configure(struct stack *stack, const char *backend, const struct stack_flaw *flaw,
                     struct scan_options *options, struct error *error);
void stack_free(struct stack *stack);

#endif
