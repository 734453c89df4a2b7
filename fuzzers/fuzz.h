/* What every fuzz target includes. */
#ifndef FUZZERS_FUZZ_H
#define FUZZERS_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Asserts a security property. The CWE and the sentence go into the finding. */
#define FUZZ_PROPERTY(holds, cwe, sentence)                                                        \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            fprintf(stderr, "PROPERTY VIOLATED: CWE-%d: %s\n", cwe, sentence);                     \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#endif
