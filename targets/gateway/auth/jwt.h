/* JSON Web Tokens in compact form (RFC 7515, 7519), signed and verified by OpenSSL. No I/O. */
#ifndef TARGETS_GATEWAY_AUTH_JWT_H
#define TARGETS_GATEWAY_AUTH_JWT_H

#include <jansson.h>
#include <openssl/evp.h>
#include <stdbool.h>

#include "common/buf.h"
#include "common/error.h"

#define JWT_ALGORITHMS "RS256, RS384, RS512, PS256, ES256, ES384, EdDSA"

struct jwt_algorithm {
    const char *name;
    const char *key_type;
    const char *digest; /* NULL for EdDSA */
    const char *curve;
    size_t number_size; /* of a coordinate, or of each half of an ECDSA signature */
    bool pss;
};

struct jwt {
    json_t *header, *claims;
    const char *signed_text;
    size_t signed_length;
    struct buf signature;
};

const struct jwt_algorithm *jwt_algorithm(const char *name);

/* Verifies nothing. `jwt` points into `text`, and must be freed even on failure. */
bool jwt_parse(struct jwt *jwt, const char *text, size_t length, struct error *error);
void jwt_free(struct jwt *jwt);

bool jwt_signed_by(const struct jwt *jwt, const struct jwt_algorithm *algorithm, EVP_PKEY *key);
bool jwt_sign(struct buf *out, const json_t *claims, const struct jwt_algorithm *algorithm,
              EVP_PKEY *key, struct error *error);

#endif
