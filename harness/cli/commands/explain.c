/* mcp-assay explain: what a check or a class looks for, and what proves it. */
#include "common/text.h"
#include "harness/checks/check.h"
#include "harness/cli/command.h"
#include "harness/run/driver.h"
#include "reports/catalogue.h"
#include "reports/row.h"

#include <stdio.h>
#include <string.h>

#define WIDTH 80
#define LABEL_WIDTH 10

/* A label, and text that is wrapped beside it. */
static void add_section(struct buf *out, const char *label, const char *text)
{
    struct strlist words = {0};
    size_t column = LABEL_WIDTH;

    strlist_split(&words, text, " \n");
    buf_printf(out, "%-*s", LABEL_WIDTH, label);
    for (size_t i = 0; i < words.count; i++) {
        size_t length = strlen(words.items[i]) + 1;

        if (i > 0 && column + length > WIDTH) {
            buf_printf(out, "\n%*s", LABEL_WIDTH, "");
            column = LABEL_WIDTH;
        }
        buf_printf(out, " %s", words.items[i]);
        column += length;
    }
    buf_append_char(out, '\n');
    strlist_free(&words);
}

static void add_list(struct buf *out, const char *label, const json_t *texts)
{
    struct buf joined = BUF_UNBOUNDED;

    EACH_ITEM (text, texts)
        buf_printf(&joined, "%s%s", joined.length ? ", " : "", json_string_value(text));
    if (joined.length > 0)
        add_section(out, label, buf_text(&joined));
    buf_free(&joined);
}

/* Those of the class that `ids` names, or all of them if it is NULL. */
static void add_advisories(struct buf *out, const struct weakness_class *weakness,
                           const json_t *ids)
{
    const char *label = "Published";

    EACH_ITEM (advisory, weakness->advisories) {
        if (ids && !json_array_has_text(ids, row_text(advisory, "id")))
            continue;

        char *line = xasprintf("%s (%s): %s", row_text(advisory, "id"),
                               row_text(advisory, "product"), row_text(advisory, "cause"));

        add_section(out, label, line);
        label = "";
        free(line);
    }
}

static void explain_check(struct buf *out, const struct check *check)
{
    const struct weakness_class *weakness = catalogue_find(check->class_name);

    buf_printf(out, "%s: %s\n\n", check->id, check->title);
    add_section(out, "Flaw", check->description);
    add_section(out, "Severity", severity_name(check->severity));
    add_list(out, "CWE", check->cwe);
    add_list(out, "OWASP", weakness->owasp);
    add_list(out, "Needs", json_object_get(check->json, "needs"));
    add_section(out, "Control", check->control);
    add_section(out, "Proof", check->proof);
    add_section(out, "Fix", check->fix);
    add_advisories(out, weakness, check->advisories);
    if (check->driver->explain) {
        buf_append_char(out, '\n');
        check->driver->explain(check, out);
    }
}

static void explain_class(struct buf *out, const struct weakness_class *weakness,
                          const struct check_list *checks)
{
    buf_printf(out, "%s: %s\n\n", weakness->name, weakness->title);
    add_section(out, "Flaw", weakness->summary);
    add_list(out, "CWE", weakness->cwe);
    add_list(out, "OWASP", weakness->owasp);
    add_section(out, "Fix", weakness->fix);
    add_advisories(out, weakness, NULL);
    buf_append_text(out, "\nChecks\n");
    for (size_t i = 0; i < checks->count; i++) {
        if (text_equal(checks->items[i]->class_name, weakness->name))
            buf_printf(out, "  %s\n", checks->items[i]->id);
    }
}

static int explain(const char *name, const struct strlist *folders)
{
    struct check_list checks = {0};
    struct buf text = BUF_UNBOUNDED;
    struct error error;

    if (!checks_load(&checks, folders->items, &error))
        complain("%s", error.text);
    else if (checks_find(&checks, name))
        explain_check(&text, checks_find(&checks, name));
    else if (catalogue_find(name))
        explain_class(&text, catalogue_find(name), &checks);
    else
        complain("there is no check or class \"%s\"; `mcp-assay list` shows them", name);

    char *shown = text_printable_lines(buf_text(&text));
    int code = text.length > 0 ? EXIT_CLEAN : EXIT_USAGE;

    fputs(shown, stdout);
    free(shown);
    buf_free(&text);
    checks_free(&checks);
    return code;
}

static int run(int argc, char **argv)
{
    struct strlist folders = {0}, names = {0};
    const struct option_spec options[] = {
        {"checks", OPTION_LIST, &folders, "DIR", "Add your own checks; repeatable"},
        {0},
    };
    const struct command_line line = {
        "mcp-assay explain", "[OPTION]... CHECK\n[OPTION]... CLASS",
        "Shows what a check looks for, what it sends, what proves a finding and how to fix it.",
        options, &names};
    int code;

    if (options_parse(&line, argc, argv, &code))
        code = names.count == 1
                   ? explain(names.items[0], &folders)
                   : options_refuse(&line, "name one check, as `mcp-assay list` shows it");
    strlist_free(&folders);
    strlist_free(&names);
    return code;
}

const struct command command_explain = {"explain", "Show what a check sends and what proves it",
                                        run};
