/* How the tool server puts a caller's value into a command.
 * Parser: targets/toolserver/operand.c */
#include "targets/toolserver/operand.h"
#include "fuzzers/fuzz.h"

#include <getopt.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *value = xstrndup((const char *)data, size);
    struct strlist argv = {0};

    strlist_add(&argv, "program");
    if (operand_add(&argv, "value", value, NULL)) {
        FUZZ_PROPERTY(argv.count == 2 && strcmp(argv.items[1], value) == 0, 88,
                      "an accepted value is exactly one argument");
        /* The C library's own parser is the judge of what an option is. */
        optind = opterr = 0;
        FUZZ_PROPERTY(getopt_long(2, argv.items, "", (struct option[]){{0}}, NULL) == -1 &&
                          optind == 1,
                      88, "an accepted value never becomes an option");
    } else {
        FUZZ_PROPERTY(argv.count == 1, 88, "a refused value adds nothing");
    }
    strlist_free(&argv);
    free(value);
    return 0;
}
