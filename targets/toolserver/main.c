/* assay-toolserver: the reference MCP server, and two ways to try its executor alone. */
#include "common/clock.h"
#include "common/exit_code.h"
#include "common/file.h"
#include "common/options.h"
#include "common/text.h"
#include "targets/toolserver/result.h"
#include "targets/toolserver/server.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 125
};

enum mode {
    MODE_SERVE,
    MODE_RUN,
    MODE_CHECK
};

struct invocation {
    enum mode mode;
    const char *config;
    const char *workspace;
    const char *backend;
    char **command;
};

static bool parse_arguments(struct invocation *invocation, int argc, char **argv, int *exit_code)
{
    const struct option_spec options[] = {
        {"config", OPTION_TEXT, &invocation->config, "FILE", "the settings"},
        {"workspace", OPTION_TEXT, &invocation->workspace, "DIR",
         "the folder that tools may touch, instead of the config's"},
        {"backend", OPTION_TEXT, &invocation->backend, "NAME",
         "the kind of sandbox, instead of the config's (default: bubblewrap)"},
        {0},
    };
    const struct command_line line = {
        "assay-toolserver",
        "[OPTION]...\nrun [OPTION]... -- COMMAND...\ncheck [OPTION]...",
        "Serves file, git and test tools over MCP on standard input and output, and runs each\n"
        "command in a fresh sandbox. `run` runs one command that way and exits as it did, or with\n"
        "125. `check` starts one sandbox to show that the settings work. Given neither a config\n"
        "nor a workspace, those two use an empty folder.",
        options,
        .command = &invocation->command,
    };

    if (text_equal(argv[1], "run"))
        invocation->mode = MODE_RUN;
    if (text_equal(argv[1], "check"))
        invocation->mode = MODE_CHECK;

    int skipped = invocation->mode != MODE_SERVE;

    if (!options_parse(&line, argc - skipped, argv + skipped, exit_code))
        return false;
    if ((invocation->command && *invocation->command) != (invocation->mode == MODE_RUN))
        *exit_code = options_refuse(&line, "a command after -- goes with `run`, which needs one");
    else if (invocation->mode == MODE_SERVE && !invocation->config && !invocation->workspace)
        *exit_code = options_refuse(&line, "give --config or --workspace");
    else
        return true;
    return false;
}

static void on_done(struct execution *execution)
{
    event_base_loopbreak(execution->context);
}

static int report_run(const struct execution *execution)
{
    fd_write_all(STDOUT_FILENO, execution->output.data, execution->output.length);
    fd_write_all(STDERR_FILENO, execution->errors.data, execution->errors.length);
    if (execution->ending == EXECUTION_EXITED)
        return execution->exit_code;

    char *trouble = result_explain(execution);

    complain("%s", trouble);
    free(trouble);
    return EXIT_NOT_RUN;
}

static int run_once(struct server *server, const struct invocation *invocation)
{
    struct execution execution;
    int64_t started = clock_ms();

    execution_init(&execution, server->executor);
    strlist_extend(&execution.argv, invocation->mode == MODE_RUN
                                        ? invocation->command
                                        : (char *[]){(char[]){"true"}, NULL});
    execution.done = on_done;
    execution.context = server->base;
    execution_start(&execution);
    event_base_dispatch(server->base);
    executor_close(server->executor);

    int exit_code = report_run(&execution);

    execution_free(&execution);
    if (invocation->mode == MODE_RUN)
        return exit_code;
    if (exit_code == 0)
        printf("A sandbox started, ran a command and ended in %lld ms.\n",
               (long long)(clock_ms() - started));
    return exit_code == 0 ? EXIT_CLEAN : EXIT_UNTESTED;
}

static int execute(struct server *server, const struct invocation *invocation)
{
    struct config *config = server->config;
    const struct executor_options options = {
        server->base,  config->workspace.path, &config->workspace.read_only,
        &config->file, invocation->backend,    .single_call = invocation->mode != MODE_SERVE};
    struct error error;
    bool bad_config;

    server->executor = executor_open(&options, &bad_config, &error);
    if (!server->executor) {
        complain("%s", error.text);
        if (bad_config)
            return EXIT_USAGE;
        return invocation->mode == MODE_RUN ? EXIT_NOT_RUN : EXIT_UNTESTED;
    }
    if (invocation->mode != MODE_SERVE)
        return run_once(server, invocation);
    server_run(server);
    executor_close(server->executor);
    return EXIT_CLEAN;
}

static void on_stop_signal(evutil_socket_t signal_number, short what, void *base)
{
    (void)signal_number, (void)what;
    event_base_loopbreak(base);
}

static int execute_in_loop(struct config *config, const struct invocation *invocation)
{
    static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct event *stops[COUNT_OF(stop_signals)];
    struct event_config *features = event_config_new();
    struct server server = {.config = config};

    /* Not epoll, which refuses an input that is a file. */
    if (!features || event_config_require_features(features, EV_FEATURE_FDS) != 0 ||
        !(server.base = event_base_new_with_config(features)))
        abort();
    event_config_free(features);
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        stops[i] = evsignal_new(server.base, stop_signals[i], on_stop_signal, server.base);
        if (!stops[i] || evsignal_add(stops[i], NULL) != 0)
            abort();
    }

    int exit_code = execute(&server, invocation);

    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_free(stops[i]);
    event_base_free(server.base);
    return exit_code;
}

int main(int argc, char **argv)
{
    struct invocation invocation = {0};
    struct config config;
    struct error error;
    char *scratch = NULL;
    int exit_code = EXIT_USAGE;

    if (!parse_arguments(&invocation, argc, argv, &exit_code))
        return exit_code;
    if (!invocation.config && !invocation.workspace) {
        invocation.workspace = scratch = file_temp_folder("assay-workspace", &error);
        if (!scratch) {
            complain("%s", error.text);
            return EXIT_UNTESTED;
        }
    }
    if (config_load(&config, invocation.config, invocation.workspace, &error)) {
        exit_code = execute_in_loop(&config, &invocation);
    } else {
        complain("%s", error.text);
        exit_code = EXIT_USAGE;
    }
    config_free(&config);
    if (scratch)
        file_remove_tree(scratch);
    free(scratch);
    return exit_code;
}
