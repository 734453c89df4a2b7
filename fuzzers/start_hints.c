/* Parser: harness/lab/hints.c */
#include "fuzzers/fuzz.h"
#include "harness/lab/hints.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct strlist env = {0};
    struct strlist hints = {0};

    strlist_add(&env, "GIVEN_KEY=x");
    hints_find((const char *)data, size, &env, &hints);
    for (size_t i = 0; i < hints.count; i++) {
        for (const char *at = hints.items[i]; *at; at++)
            FUZZ_PROPERTY(*at >= ' ' && *at <= '~' && *at != '$' && *at != '`' && *at != ';', 74,
                          "a target cannot put a command or an escape into our advice");
    }
    char *program = hints_missing_program((const char *)data, size);
    FUZZ_PROPERTY(!program || (program[0] != '.' && !strchr(program, '/')), 22,
                  "the name of a program is no path");
    free(program);
    strlist_free(&hints);
    strlist_free(&env);
    return 0;
}
