/* Reads a failed target's stderr for what would mend it. */
#ifndef HARNESS_LAB_HINTS_H
#define HARNESS_LAB_HINTS_H

#include "common/strlist.h"

/* Adds a sentence for each thing to try. `env` is what the target was given, as NAME=VALUE. A
 * sentence holds nothing of the text but names of variables. */
void hints_find(const char *text, size_t length, const struct strlist *env, struct strlist *hints);

#endif
