#include "common/error.h"
#include "common/exit_code.h"
#include "common/text.h"
#include "targets/gateway/cli/commands.h"
#include "targets/gateway/trust/trust.h"

#include <stdio.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"serve", command_serve, "front the servers that a config file names"},
    {"wrap", command_wrap, "front one stdio server, with no config file"},
    {"check", command_check, "read a config file and start nothing"},
    {"keygen", command_keygen, "make a key pair for signing tokens"},
    {"token", command_token, "make a token"},
    {"verify", command_verify, "verify the hash chain of an audit log"},
    {"pins", trust_command, "review and accept changed definitions"},
};

static void print_usage(FILE *out)
{
    fputs("Usage: assay-gateway COMMAND [OPTION]...\n\n"
          "An authenticating, auditing gateway in front of MCP servers.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nEach command has --help.\n", out);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : NULL;

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(name, commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    if (text_equal(name, "--version")) {
        puts("assay-gateway " ASSAY_VERSION);
        return EXIT_CLEAN;
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help")) {
        print_usage(stdout);
        return EXIT_CLEAN;
    }
    if (name)
        complain("there is no command \"%s\"", name);
    print_usage(stderr);
    return EXIT_USAGE;
}
