/* Reads a target's complaints for what would mend them. */
#ifndef HARNESS_LAB_HINTS_H
#define HARNESS_LAB_HINTS_H

#include "common/strlist.h"

/* Adds a sentence for each thing to try. `env` is what the target was given, as NAME=VALUE. A
 * sentence holds nothing of the text but names of variables. */
void hints_find(const char *text, size_t length, const struct strlist *env, struct strlist *hints);
/* The name of the program that an error says is missing, allocated, or NULL. */
char *hints_missing_program(const char *text, size_t length);

#endif
