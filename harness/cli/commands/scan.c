/* mcp-assay scan: tests a server, started in the lab or already deployed. */
#include "common/file.h"
#include "common/placeholders.h"
#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/cli/gate.h"
#include "harness/deploy/deployment.h"
#include "harness/discovery/configured.h"
#include "harness/run/errand.h"
#include "harness/run/jobs.h"

#include <stdio.h>
#include <string.h>

#define MAX_SECONDS 3600
#define MAX_SHARDS 1000

struct scan_flags {
    char **command;
    const char *url, *target, *config, *image, *name, *shard;
    struct strlist tools;
    struct strlist env, mounts, headers, check_folders;
    int64_t jobs, start_seconds, call_seconds, late_seconds, session_limit, session_seconds;
    int64_t message_limit, tool_seconds;
    bool thorough;
    bool dry_run;
};

static bool read_shard(const char *text, struct scan_options *options, struct error *error)
{
    char *part = xstrndup(text, strcspn(text, "/"));
    const char *rest = text + strlen(part);
    int64_t shard = 0, shards = 0;
    bool ok = *rest && text_to_integer(rest + 1, 1, MAX_SHARDS, &shards) &&
              text_to_integer(part, 1, shards, &shard);

    free(part);
    options->shard = (unsigned)shard;
    options->shards = (unsigned)shards;
    return ok || fail(error, "--shard takes K/N, with K from 1 to N and N at most %d, not \"%s\"",
                      MAX_SHARDS, text);
}

/* ${NAME} keeps a credential out of the process list. */
static bool read_headers(const struct strlist *given, struct strlist *headers, struct error *error)
{
    for (size_t i = 0; i < given->count; i++) {
        char *header = placeholders_expand_environment(given->items[i], error);

        if (!header)
            return fail_within(error, "--header");
        strlist_add_owned(headers, header);
        if (*header == ':' || header[strcspn(header, ": \t")] != ':' || strpbrk(header, "\r\n"))
            return fail(error, "--header takes one line of the form \"Name: value\"");
    }
    return true;
}

static bool check_target_flags(const struct scan_flags *flags, struct error *error)
{
    bool has_command = (flags->command && *flags->command) || flags->image;

    if (flags->target && (has_command || flags->url || flags->headers.count > 0))
        return fail(error,
                    "--target names the whole target: it takes no command, --url or --header");
    if (flags->config && (has_command || flags->url || flags->target || flags->dry_run))
        return fail(
            error, "--config names the servers: it takes no command, --url, --target or --dry-run");
    if (!flags->target && !flags->config && !has_command)
        return fail(error, flags->url
                               ? "--url is for a server that the lab starts: give its command "
                                 "after \"--\". For one that is running, use --target"
                               : "give the server's command after \"--\", or --target FILE");
    if (flags->headers.count > 0 && !flags->url)
        return fail(error, "--header needs --url: a stdio server gets its secrets by --env");
    if (flags->url && !text_starts_with(flags->url, "http://") &&
        !text_starts_with(flags->url, "https://"))
        return fail(error, "--url must look like http://127.0.0.1:{port}/mcp");
    for (size_t i = 1; i < flags->tools.count; i++) {
        if (!text_equal(flags->tools.items[i], flags->tools.items[0]))
            return fail(error, "--tool takes one tool; scan the others in runs of their own");
    }
    for (size_t i = 0; i < flags->mounts.count; i++) {
        if (!file_exists(flags->mounts.items[i]))
            return fail_errno(error, "--mount %s", flags->mounts.items[i]);
    }
    for (size_t i = 0; i < flags->env.count; i++) {
        if (strcspn(flags->env.items[i], "=") == 0)
            return fail(error, "--env takes NAME=VALUE or NAME");
    }
    return true;
}

static int tool_limit_ms(const struct scan_flags *flags)
{
    if (flags->tool_seconds)
        return (int)flags->tool_seconds * 1000;
    return flags->thorough ? 0 : SCAN_TOOL_MS;
}

static int run_scan(const struct scan_flags *flags, const struct gate *gate,
                    const struct command_line *line)
{
    struct check_list checks = {0};
    struct strlist headers = {0};
    struct deployment *file = NULL;
    struct report *report;
    struct error error;
    int code = EXIT_USAGE;
    struct scan_options options = {
        .name = flags->name,
        .launch = {flags->command, flags->env.items, flags->mounts.items, flags->image},
        .url = flags->url,
        .start_timeout_ms = (int)flags->start_seconds * 1000,
        .call_timeout_ms = (int)flags->call_seconds * 1000,
        .late_ms = (int)flags->late_seconds * 1000,
        .tool_ms = tool_limit_ms(flags),
        .message_limit = flags->message_limit,
        .session_limit = flags->session_limit,
        .session_seconds = flags->session_seconds,
        .checks = &checks,
        .errand = flags->dry_run ? errand_print_plan : NULL,
        .only_tool = flags->tools.count > 0 ? flags->tools.items[0] : NULL,
        .thorough = flags->thorough,
        .seed = (uint64_t)gate->seed,
        .jobs = (unsigned)flags->jobs,
    };

    if ((flags->shard && !read_shard(flags->shard, &options, &error)) ||
        !read_headers(&flags->headers, &headers, &error)) {
        options_refuse(line, "%s", error.text);
        goto out;
    }
    if (!checks_load(&checks, flags->check_folders.items, &error) ||
        (flags->target && !(file = deployment_load(flags->target, &error)))) {
        complain("%s", error.text);
        goto out;
    }
    checks_keep_classes(&checks, gate->classes.items);
    options.headers = headers.items;
    if (file)
        scan_apply_target_file(file, &options);
    if (flags->dry_run)
        code = errand_run(&options);
    else if ((report = flags->config ? configured_scan(flags->config, &options, &error)
                                     : scan_run(&options)))
        code = gate_finish(gate, report);
    else
        complain("%s", error.text);
out:
    deployment_free(file);
    strlist_free(&headers);
    checks_free(&checks);
    return code;
}

static int run(int argc, char **argv)
{
    struct scan_flags flags = {0};
    struct gate gate;
    struct error error;
    int code;

    gate_init(&gate);

    const struct option_spec options[] = {
        {"env", OPTION_LIST, &flags.env, "NAME[=VALUE]",
         "A variable for the server; with no value, your own; repeatable"},
        {"mount", OPTION_LIST, &flags.mounts, "DIR", "Show it a folder, read-only; repeatable"},
        {"image", OPTION_TEXT, &flags.image, "ARCHIVE", "Run it in a saved container image"},
        {"url", OPTION_TEXT, &flags.url, "URL", "Where the command serves HTTP"},
        {"header", OPTION_LIST, &flags.headers, "'NAME: VALUE'",
         "Send it with each request; ${NAME} comes from the environment; repeatable"},
        {"target", OPTION_TEXT, &flags.target, "FILE", "A deployment, or a saved command"},
        {"config", OPTION_TEXT, &flags.config, "FILE", "Each stdio server of a client's config"},
        {"dry-run", OPTION_FLAG, &flags.dry_run, NULL, "Print the plan and call no tool"},
        {"name", OPTION_TEXT, &flags.name, "NAME",
         "The target's name in the report and in finding ids (default: its own)"},
        {"tool", OPTION_LIST, &flags.tools, "NAME", "Send payloads to this tool alone"},
        {"checks", OPTION_LIST, &flags.check_folders, "DIR", "Add your own checks; repeatable"},
        {"thorough", OPTION_FLAG, &flags.thorough, NULL,
         "Send every payload to every parameter, however long that takes"},
        {"jobs", OPTION_INTEGER, &flags.jobs, "N",
         "Labs side by side (default: by cores and tools, at most 4)", 'j', 1, SCAN_MAX_JOBS},
        {"shard", OPTION_TEXT, &flags.shard, "K/N", "Run part K of N; `report` merges the parts"},
        {"start-timeout", OPTION_INTEGER, &flags.start_seconds, "SECONDS",
         "How long the server may take to start (default 30)", 0, 1, MAX_SECONDS},
        {"call-timeout", OPTION_INTEGER, &flags.call_seconds, "SECONDS",
         "How long it may answer nothing (default 10)", 0, 1, MAX_SECONDS},
        {"late-wait", OPTION_INTEGER, &flags.late_seconds, "SECONDS",
         "The longest wait for effects after the last reply (default 5)", 0, 1, MAX_SECONDS},
        {"tool-time", OPTION_INTEGER, &flags.tool_seconds, "SECONDS",
         "How long one kind of check may spend on a slow tool (default 30)", 0, 1, MAX_SECONDS},
        {"message-limit", OPTION_INTEGER, &flags.message_limit, "BYTES",
         "Check that a larger request is refused", 0, 1024, 16 * MIB},
        {"session-limit", OPTION_INTEGER, &flags.session_limit, "N",
         "Check that one user gets no more sessions than this", 0, 1, 10000},
        {"session-seconds", OPTION_INTEGER, &flags.session_seconds, "SECONDS",
         "Check that a session ends when idle for this long", 0, 1, MAX_SECONDS},
        GATE_OPTIONS(&gate),
        {0},
    };
    const struct command_line line = {
        "mcp-assay scan",
        "[OPTION]... -- COMMAND...\n[OPTION]... --url URL -- COMMAND...\n[OPTION]... --target "
        "FILE\n[OPTION]... --config FILE",
        "Starts an MCP server in a sealed lab, or connects to a deployment, sends harmless "
        "payloads\n"
        "and reports the effects that it observed. In COMMAND, URL and values, {workspace} is a\n"
        "folder that the server may use and {port} is a free port.\n\n"
        "  mcp-assay scan -- node server.js {workspace}\n"
        "  mcp-assay scan --url http://127.0.0.1:{port}/mcp -- node server.js --port {port}",
        options,
        NULL,
        &flags.command,
    };

    if (options_parse(&line, argc, argv, &code)) {
        if (!check_target_flags(&flags, &error))
            code = options_refuse(&line, "%s", error.text);
        else if (gate_prepare(&gate, &line, &code))
            code = run_scan(&flags, &gate, &line);
    }
    strlist_free(&flags.tools);
    strlist_free(&flags.env);
    strlist_free(&flags.mounts);
    strlist_free(&flags.headers);
    strlist_free(&flags.check_folders);
    gate_free(&gate);
    return code;
}

const struct command command_scan = {"scan", "Test a server in the lab, or a deployment", run};
