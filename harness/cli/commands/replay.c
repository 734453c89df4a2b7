/* mcp-assay replay: runs the command that made a finding again, for that finding's class and tool.
 */
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/cli/progress.h"
#include "reports/emit.h"
#include "reports/row.h"

#include <limits.h>
#include <stdio.h>

static json_t *load_document(const char *path, struct error *error)
{
    struct report *report = report_load(path, error);
    json_t *document = report ? report_to_json(report) : NULL;

    report_free(report);
    return document;
}

static const json_t *find_finding(const json_t *document, const char *id)
{
    EACH_ROW (finding, document, "findings") {
        if (row_is(finding, "id", id))
            return finding;
    }
    return NULL;
}

/* `sandbox` runs its command on this machine, outside any lab, so a file must never choose it. */
static bool add_arguments(struct strlist *argv, const json_t *finding, const char *output,
                          struct error *error)
{
    const json_t *words = json_at(finding, "/evidence/replay/arguments");
    const char *command = json_string_value(json_array_get(words, 0));
    const char *reproduce = json_string_value(json_at(finding, "/evidence/reproduce"));
    bool is_scan = text_equal(command, "scan");

    if (!is_scan && !text_equal(command, "lab") && !text_equal(command, "inspect"))
        return fail(error, "only findings of scan, lab and inspect can be replayed; run %s again",
                    reproduce ? reproduce : "the command that made this one");
    strlist_add_owned(argv, process_sibling("mcp-assay"));
    strlist_add_all(argv, command, "--output", output, "--class", row_text(finding, "class"), NULL);
    if (is_scan && *row_text(finding, "tool"))
        strlist_add_all(argv, "--tool", row_text(finding, "tool"), NULL);
    for (size_t i = 1; i < json_array_size(words); i++) {
        if (!json_is_string(json_array_get(words, i)))
            return fail(error, "the finding's evidence.replay.arguments must be strings");
        strlist_add(argv, json_string_value(json_array_get(words, i)));
    }
    return true;
}

/* Whether the check that made the finding passed on its tool, and was nowhere there in doubt. */
static bool was_retested(const json_t *document, const json_t *finding)
{
    bool passed = false;

    EACH_ROW (result, document, "results") {
        if (!row_is(result, "check", row_text(finding, "check")) ||
            (*row_text(result, "tool") && !row_is(result, "tool", row_text(finding, "tool"))) ||
            (*row_text(result, "parameter") &&
             !row_is(result, "parameter", row_text(finding, "parameter"))))
            continue;
        if (row_verdict(result) == VERDICT_INCONCLUSIVE || row_verdict(result) == VERDICT_FAIL)
            return false;
        passed |= row_verdict(result) == VERDICT_PASS;
    }
    return passed && row_count(document, "errors") == 0;
}

static int print_outcome(const json_t *document, const json_t *finding)
{
    const json_t *again = find_finding(document, row_text(finding, "id"));
    int code = again ? EXIT_FINDINGS : was_retested(document, finding) ? EXIT_CLEAN : EXIT_UNTESTED;
    struct buf text = BUF_UNBOUNDED;
    char *place = row_place(finding);

    emit_plain(&text, "%s: %s %s %s\n",
               again                ? "Still there"
               : code == EXIT_CLEAN ? "Gone"
                                    : "Could not be retested",
               row_text(finding, "id"), row_text(finding, "check"), place);
    if (again)
        emit_plain(&text, "  %s\n", row_effect(again));
    if (json_at(again, "/evidence/request")) {
        char *request = json_compact(json_at(again, "/evidence/request"));

        emit_plain(&text, "  Request: %s\n", request);
        free(request);
    }
    fputs(buf_text(&text), stdout);
    buf_free(&text);
    free(place);
    return code;
}

static int run_again(const json_t *finding, const char *output)
{
    const char *folder = json_string_value(json_at(finding, "/evidence/replay/folder"));
    char *path = xasprintf("%s/findings.json", output);
    struct strlist argv = {0};
    json_t *document = NULL;
    struct error error;
    int code = EXIT_USAGE;

    if (add_arguments(&argv, finding, output, &error)) {
        char *command = text_shell_command(argv.items + 1);
        /* On another machine, such as after CI, the user's own folder stands in. */
        struct process_spec spec = {argv.items, .errors = STREAM_INHERIT,
                                    .folder = folder && file_is_folder(folder) ? folder : NULL};

        progress_stage("Running mcp-assay %s", command);
        free(command);
        if (process_run(&spec, NULL, NULL, INT_MAX, &error) != EXIT_USAGE)
            code = EXIT_UNTESTED;
        document = load_document(path, NULL);
        error_set(&error, "the command made no report");
    }
    if (document)
        code = print_outcome(document, finding);
    else
        complain("%s", error.text);
    json_decref(document);
    strlist_free(&argv);
    free(path);
    return code;
}

static int replay(const char *path, const char *id)
{
    struct error error;
    json_t *document = load_document(path, &error);
    const json_t *finding = find_finding(document, id);
    char *output = finding ? file_temp_folder("mcp-assay-replay", &error) : NULL;
    int code = EXIT_USAGE;

    if (document && !finding)
        error_set(&error, "%s: there is no finding with the id \"%s\"", path, id);
    if (output) {
        code = run_again(finding, output);
        file_remove_tree(output);
    } else {
        complain("%s", error.text);
    }
    free(output);
    json_decref(document);
    return code;
}

static int run(int argc, char **argv)
{
    struct strlist operands = {0};
    const struct command_line line = {
        "mcp-assay replay", "FILE FINDING_ID",
        "Runs one finding of a findings.json again: the command that made it, for its class and "
        "tool\n"
        "alone. Exits 1 if it is still there, 0 if it is gone, 3 if it could not be retested.\n"
        "The file chooses the command, so replay only files that you trust.",
        (const struct option_spec[]){{0}}, &operands};
    int code;

    if (options_parse(&line, argc, argv, &code))
        code = operands.count == 2
                   ? replay(operands.items[0], operands.items[1])
                   : options_refuse(&line, "give a findings.json and a finding's id");
    strlist_free(&operands);
    return code;
}

const struct command command_replay = {"replay", "Run one finding again", run};
