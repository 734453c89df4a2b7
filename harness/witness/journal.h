/* The standalone witness's end of the channel: its latest effects, and the replies about them. */
#ifndef HARNESS_WITNESS_JOURNAL_H
#define HARNESS_WITNESS_JOURNAL_H

#include "harness/witness/server.h"

/* The oldest effects are dropped past either of these. */
#define JOURNAL_MAX_EFFECTS 50000
#define JOURNAL_MAX_BYTES (32 * MIB)

struct journal;

/* Serves the channel on `listener`'s address and port, which gets the port if it was 0. */
struct journal *journal_open(struct witness *witness, struct listener *listener, const char *token,
                             struct error *error);
/* After witness_close. */
void journal_close(struct journal *journal);

/* Takes over `detail`. */
void journal_add(struct journal *journal, enum effect_kind kind, const char *subject,
                 json_t *detail);

#endif
