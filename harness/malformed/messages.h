/* The messages of a check of the malformed driver: loading them, and sending them. */
#ifndef HARNESS_MALFORMED_MESSAGES_H
#define HARNESS_MALFORMED_MESSAGES_H

#include "harness/run/scan.h"

/* These are the driver's `fields`, `load` and `explain`. */
extern const struct field messages_fields[];
bool messages_load(struct check *check, struct jsonfile *file, struct error *error);
void messages_explain(const struct check *check, struct buf *out);

size_t messages_count(const struct check *check);
/* As the check file has it, with placeholders. */
const char *messages_text(const struct check *check, size_t index);
/* Sends `count` messages from `first`, and gives the target a moment to take them in. */
void messages_send(struct scan *scan, const struct check *check, size_t first, size_t count);

#endif
