/* A logic flaw: long options are refused, and short ones forgotten. */
#include "fuzzers/operand.c" // NOLINT(bugprone-suspicious-include)
#include "targets/flawed/flaw.h"

FLAW_REPLACES(operand_add);

bool __wrap_operand_add(struct strlist *argv, const char *name, const char *value,
                        struct error *error)
{
    if (strncmp(value, "--", 2) == 0)
        return fail(error, "%s may not be an option", name);
    strlist_add(argv, value);
    return true;
}
