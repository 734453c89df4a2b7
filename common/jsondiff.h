/* What differs between two JSON values, for people to read. */
#ifndef COMMON_JSONDIFF_H
#define COMMON_JSONDIFF_H

#include "common/json.h"

/* Appends a "- POINTER: VALUE" line for what `before` has, and a "+" line for what `after` has
 * in its place. Either may be NULL. Characters that draw nothing are written as escapes. */
void json_diff(const json_t *before, const json_t *after, struct buf *out);

#endif
