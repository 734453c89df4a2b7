/* How a caller's value enters a command. */
#ifndef TARGETS_TOOLSERVER_OPERAND_H
#define TARGETS_TOOLSERVER_OPERAND_H

#include "common/error.h"
#include "common/strlist.h"

/* Adds the value as exactly one argument, unless the program could read it as an option. */
bool operand_add(struct strlist *argv, const char *name, const char *value, struct error *error);

#endif
