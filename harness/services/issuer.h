/* {issuer}: a token issuer for the target to trust, with identities for the checks. */
#ifndef HARNESS_SERVICES_ISSUER_H
#define HARNESS_SERVICES_ISSUER_H

#include <jansson.h>
#include <stdbool.h>

enum issuer_identity {
    ISSUER_FIRST_USER,
    ISSUER_SECOND_USER,
    ISSUER_NO_SCOPE,
};

struct issuer;

/* A valid token, which stays the same for the whole scan. */
const char *issuer_token(const struct issuer *issuer, enum issuer_identity identity);
const char *issuer_user(enum issuer_identity identity);
/* The first user's token with `changes` laid over its claims; null removes one. With `confused` it
 * is signed by HS256, keyed with the public key. The caller frees it. */
char *issuer_mint(const struct issuer *issuer, json_t *changes, bool confused);

#endif
