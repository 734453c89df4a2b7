/* The ECMA-262 patterns of JSON Schema, with every step of a match counted. */
#ifndef COMMON_SCHEMA_REGEX_H
#define COMMON_SCHEMA_REGEX_H

#include <stdbool.h>
#include <stddef.h>

#include "common/error.h"

struct regex;

struct regex *regex_compile(const char *source, size_t length, struct error *error);
void regex_free(struct regex *regex);

/* The work done is taken from `steps`. If they run out, the answer is false and means nothing. */
bool regex_search(struct regex *regex, const char *text, size_t length, long *steps);

#endif
