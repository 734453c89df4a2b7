#include "harness/cli/gate.h"

#include "common/exit_code.h"
#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/cli/invocation.h"
#include "harness/cli/progress.h"
#include "reports/baseline.h"
#include "reports/catalogue.h"
#include "reports/format.h"
#include "reports/row.h"

#include <stdio.h>
#include <unistd.h>

void gate_init(struct gate *gate)
{
    uint32_t seed;

    random_bytes(&seed, sizeof(seed));
    *gate = (struct gate){
        .output = "assay-report",
        .seed = seed,
        .options =
            {
                {"output", OPTION_TEXT, &gate->output, "DIR",
                 "Where findings.json and report.html go (default assay-report)", 'o'},
                {"class", OPTION_LIST, &gate->classes, "NAME", "Test only this class; repeatable"},
                {"seed", OPTION_INTEGER, &gate->seed, "N", "Repeat the random choices of a run"},
                {NULL, OPTION_GROUP, gate->policy_options},
            },
        .policy_options =
            {
                {"fail-on", OPTION_TEXT, &gate->fail_on, "SEVERITY",
                 "The lowest severity that fails: info, low, medium (default), high or critical"},
                {"strict", OPTION_FLAG, &gate->strict, NULL, "Let suspected findings fail too"},
                {"require", OPTION_LIST, &gate->required, "CLASS",
                 "Exit 3 if this class was not tested; repeatable"},
                {"baseline", OPTION_TEXT, &gate->baseline_path, "FILE",
                 "Accepted findings: a baseline file, or an earlier findings.json"},
            },
    };
}

static bool check_classes(const struct strlist *names, const char *option, struct error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        if (catalogue_find(names->items[i]))
            continue;

        struct buf known = BUF_UNBOUNDED;

        for (size_t j = 0; catalogue_at(j); j++)
            buf_printf(&known, "%s%s", j ? ", " : "", catalogue_at(j)->name);
        error_set(error, "%s: there is no class \"%.100s\". The classes are %s.", option,
                  names->items[i], buf_text(&known));
        buf_free(&known);
        return false;
    }
    return true;
}

static bool check_options(const struct gate *gate, struct error *error)
{
    enum severity severity;

    if (gate->fail_on && !severity_parse(gate->fail_on, &severity))
        return fail(error, "--fail-on takes info, low, medium, high or critical, not \"%s\"",
                    gate->fail_on);
    return check_classes(&gate->classes, "--class", error) &&
           check_classes(&gate->required, "--require", error);
}

static bool open_files(struct gate *gate, struct error *error)
{
    if (gate->baseline_path && !(gate->baseline = baseline_load(gate->baseline_path, error)))
        return false;
    if (!gate->output)
        return true;
    return file_make_folders(gate->output, 0777, error) &&
           (access(gate->output, W_OK) == 0 ||
            fail_errno(error, "cannot write in %s", gate->output));
}

bool gate_prepare(struct gate *gate, const struct command_line *line, int *exit_code)
{
    struct error error;

    gate->invocation = invocation_record(line);
    if (!check_options(gate, &error))
        options_refuse(line, "%s", error.text);
    else if (!open_files(gate, &error))
        complain("%s", error.text);
    else
        return true;
    *exit_code = EXIT_USAGE;
    return false;
}

bool gate_selects(const struct gate *gate, const char *class_name)
{
    return gate->classes.count == 0 || strlist_contains(&gate->classes, class_name);
}

void gate_apply(const struct gate *gate, struct report *report)
{
    enum severity fail_on;

    if (severity_parse(gate->fail_on, &fail_on))
        report_set_threshold(report, fail_on);
    if (gate->strict)
        report_set_strict(report);
    for (size_t i = 0; i < gate->required.count; i++)
        report_require(report, gate->required.items[i]);
    if (gate->baseline)
        baseline_apply(report, gate->baseline);
}

static bool write_file(const char *folder, const char *name, format_writer *write,
                       const struct summary *summary, struct error *error)
{
    char *path = xasprintf("%s/%s", folder, name);
    struct buf content = BUF_UNBOUNDED;

    write(&content, summary);

    bool written = file_replace(path, content.data, content.length, 0644, error);

    buf_free(&content);
    free(path);
    return written;
}

bool gate_save(const char *folder, const struct summary *summary, struct error *error)
{
    return write_file(folder, "findings.json", json_write, summary, error) &&
           write_file(folder, "report.html", page_write, summary, error);
}

static void print_summary(const struct summary *summary, const char *folder)
{
    struct buf text = BUF_UNBOUNDED;

    EACH_ROW (error, summary->document, "errors")
        complain("%s", row_text(error, "message"));
    terminal_write(&text, summary, progress_style(STDOUT_FILENO));
    if (folder) {
        char *shown = text_printable(folder);

        buf_printf(&text, "Report: %s%sreport.html\n", shown,
                   text_ends_with(shown, "/") ? "" : "/");
        free(shown);
    }
    fputs(buf_text(&text), stdout);
    buf_free(&text);
}

int gate_finish(const struct gate *gate, struct report *report)
{
    struct summary summary;
    struct error error;

    progress_end();
    invocation_attach(gate->invocation, report);
    report_stamp(report, gate->seed);
    gate_apply(gate, report);
    summary_init(&summary, report);
    report_free(report);

    int exit_code = summary.exit_code;
    bool written = gate_save(gate->output, &summary, &error);

    print_summary(&summary, written ? gate->output : NULL);
    summary_free(&summary);
    if (!written)
        complain("%s", error.text);
    return written || exit_code == EXIT_FINDINGS ? exit_code : EXIT_USAGE;
}

void gate_free(struct gate *gate)
{
    strlist_free(&gate->classes);
    strlist_free(&gate->required);
    json_decref(gate->baseline);
    json_decref(gate->invocation);
}
