/* The public keys that may sign tokens. Only keys that suit the pinned algorithm are kept. */
#ifndef TARGETS_GATEWAY_AUTH_KEYS_H
#define TARGETS_GATEWAY_AUTH_KEYS_H

#include "targets/gateway/auth/jwt.h"

enum {
    KEYS_MAX = 32
};

struct keys {
    const struct jwt_algorithm *algorithm;
    size_t count;
    struct {
        char *id; /* NULL matches any */
        EVP_PKEY *key;
    } list[KEYS_MAX];
};

/* Both fail if they find no suitable key. */
bool keys_read_pem(struct keys *keys, const struct buf *text, struct error *error);
bool keys_read_jwks(struct keys *keys, const json_t *jwks, struct error *error);
void keys_clear(struct keys *keys);

bool key_suits(EVP_PKEY *key, const struct jwt_algorithm *algorithm);

/* A key set of one key. */
json_t *key_to_jwks(EVP_PKEY *key, const struct jwt_algorithm *algorithm);

#endif
