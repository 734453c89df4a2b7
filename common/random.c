#include "common/random.h"

#include <openssl/rand.h>
#include <stdlib.h>

void random_bytes(void *bytes, size_t length)
{
    if (RAND_bytes_ex(NULL, bytes, length, 0) != 1)
        abort();
}

/* Turns random bytes into a token that is valid as a file name, a host label and an identifier. */
static void spell(char *token, size_t size)
{
    static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz234567";

    for (size_t i = 0; i + 1 < size; i++)
        token[i] = alphabet[(unsigned char)token[i] % (i == 0 ? 16 : 32)];
    token[size - 1] = '\0';
}

void random_token(char *token, size_t size)
{
    random_bytes(token, size);
    spell(token, size);
}

/* SplitMix64. */
uint64_t rng_next(struct rng *rng)
{
    uint64_t mixed = rng->state += 0x9e3779b97f4a7c15U;

    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

size_t rng_below(struct rng *rng, size_t bound)
{
    return bound ? (size_t)(rng_next(rng) % bound) : 0;
}

void rng_token(struct rng *rng, char *token, size_t size)
{
    for (size_t i = 0; i < size; i++)
        token[i] = (char)rng_below(rng, 128);
    spell(token, size);
}
