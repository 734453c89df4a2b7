/* The JSON mutator as an AFL_CUSTOM_MUTATOR_LIBRARY. AFL++ runs it as a stage beside its own. */
#include "fuzzers/support/mutate_json.h"

#include <stdlib.h>
#include <string.h>

#define MOST_EDITS 4

struct mutator {
    unsigned seed;
    char output[1 << 16];
};

void *afl_custom_init(void *afl, unsigned seed);
size_t afl_custom_fuzz(void *state, char *input, size_t size, char **output, char *other,
                       size_t other_size, size_t capacity);
void afl_custom_deinit(void *state);

void *afl_custom_init(void *afl, unsigned seed)
{
    struct mutator *mutator = malloc(sizeof(*mutator));

    (void)afl;
    if (mutator)
        mutator->seed = seed;
    return mutator;
}

// NOLINTNEXTLINE(readability-non-const-parameter): AFL++ sets the signature.
size_t afl_custom_fuzz(void *state, char *input, size_t size, char **output, char *other,
                       size_t other_size, size_t capacity)
{
    struct mutator *mutator = state;

    (void)other;
    (void)other_size;
    if (capacity > sizeof(mutator->output))
        capacity = sizeof(mutator->output);
    if (size > capacity)
        size = capacity;
    *output = memcpy(mutator->output, input, size);
    for (int edits = 1 + rand_r(&mutator->seed) % MOST_EDITS; edits > 0; edits--) {
        size_t mutated = mutate_json(*output, size, capacity, (unsigned)rand_r(&mutator->seed));

        size = mutated ? mutated : size;
    }
    return size;
}

void afl_custom_deinit(void *state)
{
    free(state);
}
