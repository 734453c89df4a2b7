#include "common/file.h"
#include "harness/cli/command.h"
#include "harness/cli/gate.h"
#include "harness/cli/progress.h"
#include "reports/row.h"

#include <string.h>
#include <unistd.h>

static void text_write(struct buf *out, const struct summary *summary)
{
    terminal_write(out, summary, progress_style(STDOUT_FILENO));
}

static const struct {
    const char *name;
    format_writer *write;
} formats[] = {
    {"text", text_write},   {"html", page_write},   {"json", json_write},
    {"sarif", sarif_write}, {"junit", junit_write}, {"markdown", markdown_write},
};

struct request {
    struct strlist files;
    struct gate gate;
    const char *format;
    const char *location;
    bool gates;
};

static format_writer *find_writer(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcmp(formats[i].name, name) == 0)
            return formats[i].write;
    }
    return NULL;
}

/* A part of a scan may pass by itself, but a gate on the whole needs every part. */
static int gate_exit_code(const struct summary *summary)
{
    if (summary->exit_code != EXIT_CLEAN || row_count(summary->document, "shards") == 0)
        return summary->exit_code;
    complain("some parts of a sharded scan are missing");
    return EXIT_UNTESTED;
}

static bool write_report(const struct request *request, const struct summary *summary,
                         struct error *error)
{
    struct buf text = BUF_UNBOUNDED;

    if (request->gate.output && !gate_save(request->gate.output, summary, error))
        return false;
    find_writer(request->format)(&text, summary);

    bool written = fd_write_all(STDOUT_FILENO, buf_text(&text), text.length) ||
                   fail_errno(error, "cannot write the report");

    buf_free(&text);
    return written;
}

static int convert(const struct request *request)
{
    struct error error;
    struct summary summary;
    struct report *report = report_load_all(&request->files, &error);
    int exit_code = EXIT_USAGE;

    if (report) {
        gate_apply(&request->gate, report);
        summary_init(&summary, report);
        summary.location = request->location;
        if (write_report(request, &summary, &error))
            exit_code = request->gates ? gate_exit_code(&summary) : EXIT_CLEAN;
        summary_free(&summary);
        report_free(report);
    }
    if (exit_code == EXIT_USAGE)
        complain("%s", error.text);
    return exit_code;
}

static int run(int argc, char **argv)
{
    struct request request = {.format = "text"};
    int exit_code;

    gate_init(&request.gate);
    request.gate.output = NULL;

    const struct option_spec options[] = {
        {"format", OPTION_TEXT, &request.format, "F",
         "text (default), html, json, sarif, junit or markdown"},
        {"output", OPTION_TEXT, &request.gate.output, "DIR",
         "Also write the merged findings.json and report.html here", 'o'},
        {"location", OPTION_TEXT, &request.location, "FILE",
         "The file in your repository to which SARIF pins findings that have no file"},
        {"gate", OPTION_FLAG, &request.gates, NULL,
         "Exit as a scan with these results would. The options below imply it"},
        {NULL, OPTION_GROUP, request.gate.policy_options},
        {0},
    };
    const struct command_line line = {
        "mcp-assay report", "FILE... [--format F] [OPTION]...",
        "Merges findings files, or the folders that hold them, and prints the report. Shards join "
        "into one scan, and sandboxes stand side by side. Each run's threshold and baseline carry "
        "over unless given anew.",
        options, &request.files};

    if (options_parse(&line, argc, argv, &exit_code)) {
        const struct gate *gate = &request.gate;

        request.gates |=
            gate->fail_on || gate->strict || gate->required.count || gate->baseline_path;
        if (request.files.count == 0)
            exit_code = options_refuse(&line, "name at least one findings.json");
        else if (!find_writer(request.format))
            exit_code = options_refuse(
                &line, "--format takes text, html, json, sarif, junit or markdown, not \"%s\"",
                request.format);
        else if (gate_prepare(&request.gate, &line, &exit_code))
            exit_code = convert(&request);
    }
    strlist_free(&request.files);
    gate_free(&request.gate);
    return exit_code;
}

const struct command command_report = {"report", "Merge runs, and print them in another format",
                                       run};
