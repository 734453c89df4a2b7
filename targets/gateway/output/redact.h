/* Finds secrets in text: known values, and the shapes of common credentials. */
#ifndef TARGETS_GATEWAY_OUTPUT_REDACT_H
#define TARGETS_GATEWAY_OUTPUT_REDACT_H

#include <jansson.h>
#include <stdbool.h>

#include "common/buf.h"
#include "common/error.h"

#define REDACTED "[redacted]"

/* `values` and `patterns` are arrays of strings, and may be NULL. */
struct redactor *redactor_new(const json_t *values, const json_t *patterns, struct error *error);
void redactor_free(struct redactor *redactor);

/* NULL if the text holds no secret, else a JSON string without them. `token` is one more known
 * value, or NULL. With `by_shape` false only known values are looked for. */
json_t *redact_text(const struct redactor *redactor, const char *token, bool by_shape,
                    const char *text, size_t length);

/* Whether a member of this name, such as "password", holds a secret whatever it looks like. */
bool redact_names_secret(const char *key);

#endif
