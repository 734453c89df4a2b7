/* Command lines, described by a table that also prints the help. */
#ifndef COMMON_OPTIONS_H
#define COMMON_OPTIONS_H

#include "common/strlist.h"

#include <stdint.h>

enum option_type {
    OPTION_FLAG,    /* bool */
    OPTION_TEXT,    /* const char * */
    OPTION_INTEGER, /* int64_t, from `min` to `max`; with neither set, any that is not negative */
    OPTION_LIST,    /* struct strlist; repeatable */
    OPTION_GROUP,   /* `destination` is another table, shared between commands */
};

struct option_spec {
    const char *name; /* "output" for --output; NULL only for a group */
    enum option_type type;
    void *destination;
    const char *value_name;
    const char *help;
    char letter;
    int64_t min;
    int64_t max;
};

struct command_line {
    const char *name;  /* "mcp-assay scan" */
    const char *usage; /* what follows the name; a line for each form */
    const char *about;
    const struct option_spec *options; /* ends with {0} */
    struct strlist *operands;          /* NULL if none are taken */
    char ***command; /* gets what follows "--"; if NULL, those words are operands */
};

/* Parses from argv[1]. False means stop with `*exit_code`: 0 after --help, 2 after a complaint. */
bool options_parse(const struct command_line *line, int argc, char **argv, int *exit_code);
/* Complains, points to --help and returns EXIT_USAGE. */
PRINTF_LIKE(2) int options_refuse(const struct command_line *line, const char *format, ...);

#endif
