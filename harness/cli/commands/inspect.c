/* mcp-assay inspect: reads saved lists, client configs and repositories. */
#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/cli/gate.h"
#include "harness/cli/progress.h"
#include "harness/inspect/inspection.h"

#include <string.h>
#include <unistd.h>

/* Paths are part of finding ids, so one file must have one spelling. */
static void respell(struct strlist *paths)
{
    char *here = getcwd(NULL, 0);

    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        struct strlist steps = {0};
        struct buf plain = BUF_UNBOUNDED;

        if (here && strlen(here) > 1 && text_starts_with(path, here) &&
            strchr("/", path[strlen(here)]))
            path += strlen(here);
        else if (*path == '/')
            buf_append_char(&plain, '/');
        strlist_split(&steps, path, "/");
        for (size_t step = 0, kept = 0; step < steps.count; step++) {
            if (!text_equal(steps.items[step], "."))
                buf_printf(&plain, "%s%s", kept++ ? "/" : "", steps.items[step]);
        }
        if (plain.length == 0 && *paths->items[i])
            buf_append_char(&plain, '.');
        free(paths->items[i]);
        paths->items[i] = buf_take(&plain);
        strlist_free(&steps);
    }
    free(here);
}

static int inspect(const struct gate *gate, const struct strlist *paths,
                   const struct strlist *rules, const struct strlist *check_folders)
{
    struct check_list checks = {0};
    struct error error;
    char *name = strlist_join(paths, ", ");
    struct poison *poison = poison_new(rules, &error);
    struct inspection inspection = {&checks, poison, report_new("inspect", name, NULL)};
    bool ok = poison && checks_load(&checks, check_folders->items, &error);
    int code = EXIT_USAGE;

    checks_keep_classes(&checks, gate->classes.items);
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = inspection_add(&inspection, paths->items[i], &error);
    inspection_finish(&inspection);
    if (ok) {
        progress_stage("Files: %zu, client configs: %zu, definitions: %zu", inspection.files,
                       inspection.configs, inspection.read[OBSERVE_DEFINITIONS]);
        code = gate_finish(gate, inspection.report);
    } else {
        complain("%s", error.text);
        report_free(inspection.report);
    }
    checks_free(&checks);
    poison_free(poison);
    free(name);
    return code;
}

static int run(int argc, char **argv)
{
    struct gate gate;
    struct strlist paths = {0}, rules = {0}, check_folders = {0};
    int code;

    gate_init(&gate);
    gate.strict = true;

    const struct option_spec options[] = {
        {"rules", OPTION_LIST, &rules, "FILE", "Add your own poison rules; repeatable"},
        {"checks", OPTION_LIST, &check_folders, "DIR", "Add your own checks; repeatable"},
        GATE_OPTIONS(&gate),
        {0},
    };
    const struct command_line line = {
        "mcp-assay inspect", "[OPTION]... PATH...",
        "Reads saved lists and results for poisoned text, and client configs for what they would\n"
        "run or give away. A folder is searched for both. Nothing is started, and suspected\n"
        "findings count towards the exit code.\n\n"
        "  mcp-assay inspect tools.json\n"
        "  mcp-assay inspect ~/.claude.json path/to/repository",
        options, &paths};

    if (options_parse(&line, argc, argv, &code)) {
        respell(&paths);
        if (!paths.count)
            code = options_refuse(&line, "name a file or a folder");
        else if (gate_prepare(&gate, &line, &code))
            code = inspect(&gate, &paths, &rules, &check_folders);
    }
    gate_free(&gate);
    strlist_free(&paths);
    strlist_free(&rules);
    strlist_free(&check_folders);
    return code;
}

const struct command command_inspect = {
    "inspect", "Read saved tool lists, client configs or a repository", run};
