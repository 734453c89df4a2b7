/* One line from the client, strictly parsed. */
#ifndef TARGETS_TOOLSERVER_REQUEST_H
#define TARGETS_TOOLSERVER_REQUEST_H

#include "common/error.h"
#include "common/json.h"

struct request {
    json_t *root;       /* the caller releases it; the rest is borrowed from it */
    json_t *id;         /* a string or an integer; NULL for a notification */
    const char *method; /* NULL for a response, which this server never asks for */
    json_t *params;
    const char *revision; /* from _meta; NULL in the revisions that begin with `initialize` */
};

/* Returns 0, or the JSON-RPC error code to answer with. */
int request_parse(struct request *request, const char *line, size_t length, struct error *error);
/* The string under `key`; NULL if there is none or it holds a NUL, which would cut it short. */
const char *request_text(const json_t *object, const char *key);

#endif
