/* serve, check and wrap. */
#include "common/encoding.h"
#include "common/exit_code.h"
#include "common/json.h"
#include "common/options.h"
#include "common/random.h"
#include "common/text.h"
#include "targets/gateway/cli/commands.h"
#include "targets/gateway/gateway.h"

#include <string.h>

enum {
    TOKEN_BYTES = 32,
    UNSET = -1
};

static int with_config(int argc, char **argv, const char *name, const char *about, bool serve)
{
    const char *path = NULL;
    const struct option_spec options[] = {
        {"config", OPTION_TEXT, &path, "FILE", "the configuration (required)", 'c'}, {0}};
    const struct command_line line = {name, "--config FILE", about, options};
    struct config config;
    struct error error;
    int exit_code;

    if (!options_parse(&line, argc, argv, &exit_code))
        return exit_code;
    if (!path)
        return options_refuse(&line, "--config is required");
    if (!gateway_config_load(&config, path, &error) ||
        (!serve && !gateway_check(&config, &error))) {
        complain("%s", error.text);
        exit_code = EXIT_USAGE;
    } else if (serve) {
        exit_code = gateway_run(&config, NULL);
    } else {
        puts("The configuration is valid.");
        exit_code = EXIT_CLEAN;
    }
    gateway_config_free(&config);
    return exit_code;
}

int command_serve(int argc, char **argv)
{
    return with_config(argc, argv, "assay-gateway serve",
                       "Serves the upstreams of a config file at /mcp. SIGTERM drains it; SIGHUP "
                       "reopens the audit log.",
                       true);
}

int command_check(int argc, char **argv)
{
    return with_config(argc, argv, "assay-gateway check",
                       "Reads a config file and the keys that it names, and starts nothing.",
                       false);
}

struct wrapping {
    int64_t port, rate;
    const char *token_file, *audit_file;
    struct strlist tools, variables;
    char **command;
};

static json_t *texts_to_json(char *const *texts)
{
    json_t *array = json_array();

    for (; texts && *texts; texts++)
        json_array_append_new(array, json_text(*texts));
    return array;
}

static json_t *wrapped_upstream(const struct wrapping *wrapping)
{
    json_t *upstream = json_pack("{ss so so s{} s[]}", "name", "server", "command",
                                 texts_to_json(wrapping->command), "tools",
                                 wrapping->tools.count ? texts_to_json(wrapping->tools.items)
                                                       : json_pack("[s]", "*"),
                                 "env", "inheritEnv");

    for (size_t i = 0; i < wrapping->variables.count; i++) {
        char *name = wrapping->variables.items[i];
        char *value = strchr(name, '=');

        if (value) {
            *value++ = '\0';
            json_set_text(json_object_get(upstream, "env"), name, value);
        } else {
            json_array_append_new(json_object_get(upstream, "inheritEnv"), json_text(name));
        }
    }
    return upstream;
}

/* The config that a user would have written, so that both commands have the same defences. */
static char *wrapped_config(const struct wrapping *wrapping)
{
    unsigned char secret[TOKEN_BYTES];
    char token[2 * TOKEN_BYTES + 1];
    char *audit = wrapping->audit_file ? xstrdup(wrapping->audit_file)
                                       : xasprintf("%s.audit.jsonl", wrapping->token_file);

    random_bytes(secret, sizeof(secret));
    hex_encode(secret, sizeof(secret), token);

    json_t *document =
        json_pack("{si s{sI} s{s[{ss ss}]} s[o] s{so}}", "schema", 1, "listen", "port",
                  (json_int_t)wrapping->port, "auth", "tokens", "user", "owner", "token", token,
                  "upstreams", wrapped_upstream(wrapping), "audit", "file", json_text(audit));

    if (wrapping->rate != UNSET)
        json_object_set_new(document, "limits",
                            json_pack("{sI}", "rate", (json_int_t)wrapping->rate));

    char *text = json_compact(document);

    json_decref(document);
    free(audit);
    return text;
}

static int run_wrapped(const struct wrapping *wrapping)
{
    char *text = wrapped_config(wrapping);
    struct config config;
    struct error error;
    int exit_code = EXIT_USAGE;

    if (gateway_config_parse(&config, "options", text, strlen(text), &error))
        exit_code = gateway_run(&config, wrapping->token_file);
    else
        complain("%s", error.text);
    gateway_config_free(&config);
    free(text);
    return exit_code;
}

int command_wrap(int argc, char **argv)
{
    struct wrapping wrapping = {.port = UNSET, .rate = UNSET};
    const struct option_spec options[] = {
        {"port", OPTION_INTEGER, &wrapping.port, "N", "the port on 127.0.0.1; 0 takes a free one",
         .max = UINT16_MAX},
        {"token-file", OPTION_TEXT, &wrapping.token_file, "F",
         "gets a fresh bearer token, mode 0600"},
        {"rate", OPTION_INTEGER, &wrapping.rate, "N",
         "calls a second per client (100); 0 for no limit", .max = 1000000000},
        {"audit", OPTION_TEXT, &wrapping.audit_file, "FILE", "the audit log (F.audit.jsonl)"},
        {"tool", OPTION_LIST, &wrapping.tools, "GLOB", "allow only these tools"},
        {"env", OPTION_LIST, &wrapping.variables, "NAME[=VALUE]", "give the server this variable"},
        {0}};
    const struct command_line line = {
        "assay-gateway wrap", "--port N --token-file F [OPTION]... -- COMMAND...",
        "Serves one stdio server at /mcp on loopback, with every defence that needs no "
        "configuration. The server gets no variables but PATH, HOME, LANG, TMPDIR and those of "
        "--env.",
        options, .command = &wrapping.command};
    int exit_code;

    if (!options_parse(&line, argc, argv, &exit_code))
        goto out;
    if (wrapping.port == UNSET || !wrapping.token_file || !*wrapping.token_file)
        exit_code = options_refuse(&line, "--port and --token-file are required");
    else if (!wrapping.command || !wrapping.command[0])
        exit_code = options_refuse(&line, "give the server's command after --");
    else
        exit_code = run_wrapped(&wrapping);
out:
    strlist_free(&wrapping.tools);
    strlist_free(&wrapping.variables);
    return exit_code;
}
