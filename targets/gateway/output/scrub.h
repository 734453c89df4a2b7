/* Cleans whole values. Each function returns a new reference, which shares all that it could leave
 * alone with the original. `token` is the caller's own, or NULL. */
#ifndef TARGETS_GATEWAY_OUTPUT_SCRUB_H
#define TARGETS_GATEWAY_OUTPUT_SCRUB_H

#include "targets/gateway/output/redact.h"

/* For a client: control characters removed, then secrets redacted. */
json_t *scrub_output(const struct redactor *redactor, const char *token, const json_t *value);

/* For the audit log: secrets redacted, by shape and by the name of their member. */
json_t *scrub_log(const struct redactor *redactor, const char *token, const json_t *value);

#endif
