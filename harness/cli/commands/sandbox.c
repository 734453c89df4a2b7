#include "common/process.h"
#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/cli/gate.h"
#include "harness/probe/launcher.h"

enum {
    DEFAULT_TIMEOUT_SECONDS = 120,
    MAX_TIMEOUT_SECONDS = 3600,
};

static int probe(const struct gate *gate, const char *name, char *const *command, int64_t seconds,
                 const char *probe_file)
{
    struct check_list checks = {0};
    struct error error;
    int exit_code = EXIT_USAGE;

    if (checks_load(&checks, NULL, &error)) {
        char *typed = text_shell_command(command);
        struct report *report = report_new("sandbox", name ? name : typed, NULL);

        if (name)
            report_add_fact(report, "Command", typed);
        if (gate_selects(gate, "sandbox-escape"))
            launcher_probe(report, &checks, command, (int)seconds * 1000, probe_file);
        else
            report_add_error(report, "--class leaves out sandbox-escape, the only class here.");
        exit_code = gate_finish(gate, report);
        free(typed);
    } else {
        complain("%s", error.text);
    }
    checks_free(&checks);
    return exit_code;
}

/* The probe lies in {workspace}, which every back end brings into its sandbox. */
static void backend_command(struct strlist *command, const char *backend, const char *config)
{
    strlist_add_owned(command, process_sibling("assay-toolserver"));
    strlist_add_all(command, "run", "--backend", backend, "--workspace", "{workspace}",
                    config ? "--config" : NULL, config, NULL);
    strlist_add_all(command, "--", "./probe", NULL);
}

static int run(int argc, char **argv)
{
    int64_t seconds = DEFAULT_TIMEOUT_SECONDS;
    const char *name = NULL, *backend = NULL, *config = NULL, *probe_file = NULL;
    struct strlist through_backend = {0};
    char **command = NULL;
    struct gate gate;
    int exit_code;

    gate_init(&gate);

    const struct option_spec options[] = {
        {"name", OPTION_TEXT, &name, "NAME",
         "What the report calls this sandbox (default COMMAND)"},
        {"timeout", OPTION_INTEGER, &seconds, "SECONDS", "For each of the two runs (default 120)",
         .min = 1, .max = MAX_TIMEOUT_SECONDS},
        {"backend", OPTION_TEXT, &backend, "NAME", "Probe a back end of the reference stack"},
        {"config", OPTION_TEXT, &config, "FILE", "The tool server's config, with its settings"},
        {"probe", OPTION_TEXT, &probe_file, "FILE",
         "Another build of the probe, such as for ARM64"},
        GATE_OPTIONS(&gate),
        {0},
    };
    const struct command_line line = {
        "mcp-assay sandbox",
        "[OPTION]... -- COMMAND...\n[OPTION]... --backend NAME [--config FILE]",
        "Plants canaries on this machine and runs the escape probe through COMMAND, twice.\n"
        "{probe} stands for the probe: one static program that takes no arguments.\n\n"
        "  mcp-assay sandbox -- bwrap --unshare-all --ro-bind {probe} /probe /probe\n"
        "  mcp-assay sandbox -- docker run --rm -v {probe}:/probe:ro debian /probe",
        options,
        NULL,
        &command};

    if (options_parse(&line, argc, argv, &exit_code)) {
        if (backend)
            backend_command(&through_backend, backend, config);
        if (!command == !backend || (config && !backend))
            exit_code = options_refuse(
                &line, "give the command that starts the sandbox after --, or else --backend");
        else if (gate_prepare(&gate, &line, &exit_code))
            exit_code = probe(&gate, name ? name : backend,
                              command ? command : through_backend.items, seconds, probe_file);
    }
    strlist_free(&through_backend);
    gate_free(&gate);
    return exit_code;
}

const struct command command_sandbox = {"sandbox", "Run the escape probe through a sandbox command",
                                        run};
