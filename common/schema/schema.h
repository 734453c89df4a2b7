/* JSON Schema validation: draft 2020-12, and the spellings of drafts 4 to 2019-09 that real tools
 * use. It fetches nothing, and the cost of compiling and of validating is bounded. */
#ifndef COMMON_SCHEMA_SCHEMA_H
#define COMMON_SCHEMA_SCHEMA_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

struct schema;

/* Keeps a reference to `document`, which must not change afterwards. NULL, with place and cause,
 * for a malformed schema, a reference that leaves the document, or a schema past the limits. */
struct schema *schema_compile(const json_t *document, struct error *error);
void schema_free(struct schema *schema);

/* False, with "POINTER: cause" (the pointer is left out at the top), if the value does not fit or
 * would cost too much to check. The message may quote member names, never values. `error` may be
 * NULL. Allocates only for uniqueItems and unevaluated*. One thread at a time for each schema. */
bool schema_validate(const struct schema *schema, const json_t *value, struct error *error);

#endif
