/* Ed25519 signatures on pins. */
#ifndef TARGETS_GATEWAY_TRUST_SIGNATURE_H
#define TARGETS_GATEWAY_TRUST_SIGNATURE_H

#include "common/error.h"

#include <openssl/evp.h>

/* Reads a PEM key, or gives NULL. */
EVP_PKEY *signature_read_key(const char *path, bool private_key, struct error *error);
/* Writes a new private key to `path`, and its public half to `path`.pub. */
bool signature_make_key(const char *path, struct error *error);

/* In base64, or NULL. The caller frees it. */
char *signature_make(EVP_PKEY *key, const char *message);
bool signature_holds(EVP_PKEY *key, const char *message, const char *signature);

#endif
