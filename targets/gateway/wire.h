/* JSON as it crosses the gateway. jansson parses it and the tree is what gets written on, so the
 * next hop reads exactly what the policy judged. Values that a tree cannot hold exactly (decimals,
 * big integers, lone surrogates) keep their spelling for as long as they are not changed. */
#ifndef TARGETS_GATEWAY_WIRE_H
#define TARGETS_GATEWAY_WIRE_H

#include <jansson.h>
#include <stdbool.h>

#include "common/buf.h"
#include "common/error.h"

enum wire_mode {
    WIRE_STRICT,  /* from clients: duplicate keys, and keys that cannot be kept, are refused */
    WIRE_LENIENT, /* from upstreams: the last duplicate wins, and such keys get U+FFFD */
};

enum wire_charset {
    WIRE_UTF8,
    WIRE_ASCII
};

enum {
    WIRE_MAX_DEPTH = 256,
    WIRE_MAX_VALUES = 250000, /* in strict mode: a tree takes far more memory than its text */

    WIRE_DIGEST_SIZE = 65
};

json_t *wire_parse(const char *text, size_t length, enum wire_mode mode, struct error *error);

/* These write one line, and fail only when `out` is full. */
bool wire_write(struct buf *out, const json_t *value, enum wire_charset charset);
bool wire_write_string(struct buf *out, const char *text, size_t length, enum wire_charset charset);
bool wire_write_integer(struct buf *out, long long number);

/* SHA-256 of the value as written, in hex. */
void wire_digest(const json_t *value, char digest[WIRE_DIGEST_SIZE]);

/* The member, if it is a string without NUL, which C would read as a shorter string. */
const char *wire_text(const json_t *object, const char *key);

/* Drops the spellings of values that are gone. */
void wire_collect(void);

#endif
