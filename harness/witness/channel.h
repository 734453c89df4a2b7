/* The channel between the harness and a standalone witness: GET /effects?after=N over TLS.
 *
 * One shared token authenticates both ends. The witness's TLS key is derived from it, the harness
 * pins that key, and only then sends the token as a bearer credential. So no certificate has to be
 * handed around, and nobody in between can read, forge or withhold an effect unnoticed. */
#ifndef HARNESS_WITNESS_CHANNEL_H
#define HARNESS_WITNESS_CHANNEL_H

#include "common/error.h"
#include "harness/witness/effects.h"
#include "harness/witness/hosts.h"

#include <openssl/evp.h>

enum {
    CHANNEL_MIN_TOKEN = 24,
    CHANNEL_SCHEMA = 1,
};

/* NULL if the token is too short, or would not fit in a header. */
EVP_PKEY *channel_key(const char *token, struct error *error);

/* The harness's end. */
struct channel;

/* Fills in what the witness holds, and its CA certificate, which the caller frees. */
struct channel *channel_open(const char *url, const char *token, const char *proxy,
                             struct hosts *hosts, char **ca, struct error *error);
/* Stores what the witness has seen since the last call. Fails if any of it is lost. */
bool channel_collect(struct channel *channel, struct effects *effects, struct error *error);
void channel_close(struct channel *channel);

#endif
