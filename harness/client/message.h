/* Reads a JSON-RPC message that a target sent. */
#ifndef HARNESS_CLIENT_MESSAGE_H
#define HARNESS_CLIENT_MESSAGE_H

#include "common/json.h"

enum message_kind {
    MESSAGE_NONE,
    MESSAGE_REQUEST,
    MESSAGE_NOTIFICATION,
    MESSAGE_RESPONSE,
};

/* An object or an array, or NULL. What real servers send and jansson refuses is mended first: bad
 * UTF-8, lone surrogates and NUL in keys become U+FFFD, and numbers out of range become null or
 * lose precision. Text before the message, such as a banner with no line end, is passed over. */
json_t *message_parse(const char *bytes, size_t length);
enum message_kind message_kind_of(const json_t *message);

#endif
