/* mcp-assay list: the checks, or the words that check files can use. */
#include "harness/checks/check.h"
#include "harness/cli/command.h"
#include "harness/inject/filters.h"
#include "harness/inject/registry.h"
#include "reports/catalogue.h"
#include "reports/emit.h"

#include <stdio.h>
#include <string.h>

static void print_checks(const struct check_list *checks)
{
    struct buf text = BUF_UNBOUNDED;
    int width = 0;

    for (size_t i = 0; i < checks->count; i++) {
        if ((int)strlen(checks->items[i]->id) > width)
            width = (int)strlen(checks->items[i]->id);
    }
    for (size_t i = 0; i < checks->count; i++) {
        const struct check *check = checks->items[i];

        buf_printf(&text, "%-*s  %-8s  ", width, check->id, severity_name(check->severity));
        emit_plain(&text, "%s\n", check->title);
    }
    fputs(buf_text(&text), stdout);
    buf_free(&text);
}

/* Several sources may offer a name; the first describes it. */
static void print_word(struct strlist *seen, const char *name, const char *meaning)
{
    if (!strlist_contains(seen, name))
        printf("  %-16s %s\n", name, meaning);
    strlist_add(seen, name);
}

static void print_vocabulary(void)
{
    struct strlist seen = {0};

    puts("Variables, written {name} or {name:argument}");
    for (const struct inject_source *const *source = inject_sources; *source; source++) {
        for (const struct inject_variable *each = (*source)->variables; each && each->name; each++)
            print_word(&seen, each->name, each->meaning);
    }
    strlist_free(&seen);
    puts("\nFilters, written {name|filter}");
    for (const struct filter *filter = inject_filters; filter->name; filter++)
        print_word(&seen, filter->name, filter->meaning);
    puts("\nEvidence, written kind or kind:argument");
    for (const struct inject_source *const *source = inject_sources; *source; source++) {
        for (const struct inject_evidence *each = (*source)->evidence; each && each->name; each++)
            print_word(&seen, each->name, each->meaning);
    }
    strlist_free(&seen);
}

static int list_checks(const struct command_line *line, const struct strlist *folders,
                       const struct strlist *classes)
{
    struct check_list checks = {0};
    struct error error;

    for (size_t i = 0; i < classes->count; i++) {
        if (!catalogue_find(classes->items[i]))
            return options_refuse(line, "there is no class \"%s\"", classes->items[i]);
    }

    bool loaded = checks_load(&checks, folders->items, &error);

    checks_keep_classes(&checks, classes->items);
    if (loaded)
        print_checks(&checks);
    else
        complain("%s", error.text);
    checks_free(&checks);
    return loaded ? EXIT_CLEAN : EXIT_USAGE;
}

static int run(int argc, char **argv)
{
    struct strlist folders = {0}, classes = {0};
    bool vocabulary = false;
    const struct option_spec options[] = {
        {"class", OPTION_LIST, &classes, "NAME", "Only this class; repeatable"},
        {"checks", OPTION_LIST, &folders, "DIR", "Validate and add your own checks; repeatable"},
        {"vocabulary", OPTION_FLAG, &vocabulary, NULL,
         "List the variables, filters and kinds of evidence that check files can use"},
        {0},
    };
    const struct command_line line = {
        "mcp-assay list", "[OPTION]...",
        "Prints a line for each check: its id, which starts with its class, its severity and what\n"
        "it finds. `mcp-assay explain CHECK` says more.",
        options};
    int code = EXIT_CLEAN;

    if (options_parse(&line, argc, argv, &code)) {
        if (vocabulary)
            print_vocabulary();
        else
            code = list_checks(&line, &folders, &classes);
    }
    strlist_free(&folders);
    strlist_free(&classes);
    return code;
}

const struct command command_list = {"list", "List the checks", run};
