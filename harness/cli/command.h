/* A command of mcp-assay: harness/cli/commands/NAME.c defines command_NAME. */
#ifndef HARNESS_CLI_COMMAND_H
#define HARNESS_CLI_COMMAND_H

#include "common/exit_code.h"
#include "common/options.h"

struct command {
    const char *name;
    const char *summary;
    /* argv[0] is the command's name. Returns the exit code. */
    int (*run)(int argc, char **argv);
};

#endif
