/* From an entry's first call to its variants and its slots. Their number grows with the sum of the
 * parameters and enum values, never with a product. */
#ifndef HARNESS_PLAN_VARIANTS_H
#define HARNESS_PLAN_VARIANTS_H

#include "harness/plan/call.h"

#define PLAN_MAX_VARIANTS 64
#define PLAN_MAX_REPEATS 64

/* Adds a call for each other branch, enum value and boolean, changing one thing at a time. */
void variants_add(struct plan_entry *entry);
/* Adds a slot for each string, and a call for each that needs a control of its own. Numbers and
 * enums get slots marked off_schema, to be dropped if the server turns a string away there. */
void slots_add(struct plan_entry *entry);
/* Fills in the benign values and sorts the slots, once the controls are settled. */
void slots_finish(struct plan_entry *entry);

#endif
