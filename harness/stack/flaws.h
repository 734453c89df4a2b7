/* The flawed builds of the reference stack, as the programs beside this one list them. */
#ifndef HARNESS_STACK_FLAWS_H
#define HARNESS_STACK_FLAWS_H

#include "common/error.h"
#include "common/strlist.h"

/* assay-PART is the sound program and assay-PART-flawed the other. Ends with NULL. */
extern const char *const stack_parts[];

struct stack_flaw {
    const char *part;
    const char *name;
    const char *class_name;
    const char *summary;
    const char *tool; /* the one through which it shows, or NULL */
    struct strlist fields;
};

struct stack_flaws {
    struct stack_flaw *items;
    size_t count;
};

/* Sorted by class and name. Free the list either way. */
bool stack_flaws_load(struct stack_flaws *flaws, struct error *error);
const struct stack_flaw *stack_flaws_find(const struct stack_flaws *flaws, const char *name);
void stack_flaws_free(struct stack_flaws *flaws);

#endif
