#include "common/error.h"
#include "harness/cli/command.h"

#include <curl/curl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define ENTRY(name) extern const struct command command_##name;
#include "commands.inc"
#undef ENTRY

#define ENTRY(name) &command_##name,
static const struct command *const commands[] = {
#include "commands.inc" // NOLINT(readability-duplicate-include)
    NULL,
};

static void print_help(FILE *stream)
{
    fputs("Usage: mcp-assay COMMAND [OPTION]...\n\n"
          "Tests MCP gateways, servers and sandboxes with harmless payloads, and reports the\n"
          "effects that it observed.\n\nCommands:\n",
          stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with:  mcp-assay scan -- node server.js\n"
          "Every command has --help. mcp-assay --version prints the version.\n\n"
          "Exit codes: 0 nothing at or above the threshold, 1 findings, 2 bad usage or input,\n"
          "3 could not test.\n",
          stream);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return EXIT_CLEAN;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("mcp-assay " ASSAY_VERSION);
        return EXIT_CLEAN;
    }

    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(argv[1], (*command)->name) == 0)
            return (*command)->run(argc - 1, argv + 1);
    }
    complain("there is no command \"%s\"; see mcp-assay --help", argv[1]);
    return EXIT_USAGE;
}
