/* The JSON mutator for libFuzzer, which takes it in place of its own: so half are left to that. */
#include "fuzzers/support/mutate_json.h"

#include <stdint.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* Weak, so that a user's target may bring its own. */
__attribute__((weak)) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                                     unsigned seed)
{
    size_t mutated = seed % 2 ? mutate_json((char *)data, size, capacity, seed) : 0;

    return mutated ? mutated : LLVMFuzzerMutate(data, size, capacity);
}
