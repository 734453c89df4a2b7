/* Fills {name} and ${NAME} in text. */
#ifndef COMMON_PLACEHOLDERS_H
#define COMMON_PLACEHOLDERS_H

#include "common/error.h"

#include <jansson.h>

/* Gives the value of a name, valid until the next call, or NULL for one it does not know. */
typedef const char *placeholder_lookup(void *context, const char *name);

/* Replaces each {name} in one pass; unknown names and other braces stay as they are. */
NEVER_NULL char *placeholders_fill(const char *text, placeholder_lookup *lookup, void *context);
/* The same, from a JSON object of strings. */
NEVER_NULL char *placeholders_expand(const char *text, const json_t *values);
/* Replaces each ${NAME} from the environment. An unset one gives NULL and an error naming it. */
char *placeholders_expand_environment(const char *text, struct error *error);

#endif
