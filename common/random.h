/* Secret randomness from OpenSSL, and a seeded generator for what must repeat. */
#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include <stddef.h>
#include <stdint.h>

void random_bytes(void *bytes, size_t length);
/* Fills `token` with size - 1 lower-case letters and digits, the first a letter: 5 bits each. */
void random_token(char *token, size_t size);

/* Never for secrets. */
struct rng {
    uint64_t state;
};

uint64_t rng_next(struct rng *rng);
size_t rng_below(struct rng *rng, size_t bound);
void rng_token(struct rng *rng, char *token, size_t size);

#endif
