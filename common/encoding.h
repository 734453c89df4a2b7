/* Hex, base64, percent-encoding and SHA-256. A returned char * is the caller's to free. */
#ifndef COMMON_ENCODING_H
#define COMMON_ENCODING_H

#include "common/buf.h"

#define SHA256_HEX_SIZE 65

/* `hex` takes 2 * length + 1 bytes. */
void hex_encode(const void *bytes, size_t length, char *hex);
void sha256_hex(const void *bytes, size_t length, char hex[SHA256_HEX_SIZE]);
NEVER_NULL char *base64_encode(const void *bytes, size_t length);
/* The URL alphabet, with no padding. */
NEVER_NULL char *base64url_encode(const void *bytes, size_t length);
/* Appends to `out`. Takes either alphabet, padded or not, and no white space. */
bool base64_decode(const char *text, size_t length, struct buf *out);
/* Escapes all but the unreserved characters of RFC 3986. */
NEVER_NULL char *percent_encode(const char *text);
/* A malformed escape stays as it is, and %00 ends the text. */
NEVER_NULL char *percent_decode(const char *text);

#endif
