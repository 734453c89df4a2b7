/* A certificate authority that lives in memory, and TLS servers that pose as any host under it.
 * Keys are EC, and a host's certificate is made during its handshake. Thread-safe. */
#ifndef COMMON_NET_AUTHORITY_H
#define COMMON_NET_AUTHORITY_H

#include "common/error.h"

#include <openssl/ssl.h>

struct authority;

/* `host_key` is the key of every host's certificate, and is taken over. NULL makes a random one. */
struct authority *authority_new(const char *name, EVP_PKEY *host_key, struct error *error);
void authority_free(struct authority *authority);

/* Its certificate. */
const char *authority_pem(const struct authority *authority);

/* The server's end of one connection, or NULL. It poses as the name that the client asks for, or
 * else as `fallback`: a name or an address that must outlive the handshake. */
SSL *authority_serve(struct authority *authority, const char *fallback);

#endif
