/* What the recording upstream answers, in both eras. */
#ifndef HARNESS_ACCESS_UPSTREAM_TOOLS_H
#define HARNESS_ACCESS_UPSTREAM_TOOLS_H

#include "common/json.h"

/* The response, or NULL if the message needs none. `*ran` gets the name of a tool that ran. */
json_t *upstream_respond(const json_t *message, const char *key, const char **ran);

#endif
