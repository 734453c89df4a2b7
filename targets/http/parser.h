/* Requests, read by http-parser and held to rules that leave one way to frame them. No I/O. */
#ifndef TARGETS_HTTP_PARSER_H
#define TARGETS_HTTP_PARSER_H

#include <http_parser.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"

enum {
    INCOMING_MAX_HEAD = 32768,
    INCOMING_MAX_HEADERS = 100
};

enum incoming_step {
    INCOMING_MORE,     /* all bytes were used */
    INCOMING_HEAD,     /* the head is complete */
    INCOMING_COMPLETE, /* so is the body; reset before feeding again */
    INCOMING_REFUSED,  /* see `refusal_status` and `refusal` */
};

/* Offsets into the head. */
struct incoming_field {
    uint16_t name, name_length, value;
};

struct incoming {
    http_parser parser;
    struct buf head; /* the target, then names and values, each ending in NUL */
    struct buf body;
    struct incoming_field headers[INCOMING_MAX_HEADERS];
    size_t header_count;
    size_t max_body, body_length;
    bool in_name, in_body;
    bool discard_body;
    enum incoming_step step;
    int refusal_status;
    const char *refusal;
};

void incoming_init(struct incoming *request, size_t max_body);
void incoming_reset(struct incoming *request);
void incoming_free(struct incoming *request);

/* Reads up to the next step. `length` must not be 0. */
enum incoming_step incoming_feed(struct incoming *request, const char *bytes, size_t length,
                                 size_t *used);

/* As it was sent: a path and query, an absolute URL, or the host and port of a CONNECT. */
const char *incoming_target(const struct incoming *request);

/* Ignores case. NULL if there is none. */
const char *incoming_header(const struct incoming *request, const char *name);
const char *incoming_name_at(const struct incoming *request, size_t index);
const char *incoming_value_at(const struct incoming *request, size_t index);

#endif
