#include "targets/toolserver/operand.h"

#include <string.h>

bool operand_add(struct strlist *argv, const char *name, const char *value, struct error *error)
{
    /* Many programs read further options from a file named after "@". */
    if (value[0] == '-' || (value[0] == '@' && !strchr("{~^", value[1])))
        return fail(error, "%s may not start with \"%c\"", name, value[0]);
    strlist_add(argv, value);
    return true;
}
