/* The shape of a client's message. No I/O. */
#ifndef TARGETS_GATEWAY_MCP_ENVELOPE_H
#define TARGETS_GATEWAY_MCP_ENVELOPE_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

enum envelope {
    ENVELOPE_INVALID,
    ENVELOPE_REQUEST,
    ENVELOPE_NOTIFICATION,
    ENVELOPE_RESPONSE
};

enum envelope envelope_check(const json_t *message, struct error *error);
bool envelope_id_valid(const json_t *id);

/* Whether a decoder that ignores case, as Go's does, would take `key` for the different `known`. */
bool envelope_key_confusable(const char *key, const char *known);

#endif
