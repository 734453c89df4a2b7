#include "harness/stack/flaws.h"

#include "common/process.h"
#include "common/text.h"

#include <string.h>

enum {
    LIST_TIMEOUT_MS = 60000,
    REQUIRED_FIELDS = 3
};

const char *const stack_parts[] = {"gateway", "toolserver", "egress", NULL};

static void add_flaw(struct stack_flaws *flaws, const char *part, const char *line)
{
    struct strlist fields = {0};

    strlist_split(&fields, line, "\t");
    if (fields.count < REQUIRED_FIELDS) {
        strlist_free(&fields);
        return;
    }
    *ARRAY_PUSH(flaws->items, flaws->count) = (struct stack_flaw){
        part, fields.items[0], fields.items[1], fields.items[2], fields.items[3], fields};
}

static bool load_part(struct stack_flaws *flaws, const char *part, struct error *error)
{
    char *name = xasprintf("assay-%s-flawed", part);
    struct buf output = BUF_INIT(MIB);
    struct strlist argv = {0};
    struct strlist lines = {0};

    strlist_add_owned(&argv, process_sibling(name));
    strlist_add(&argv, "--list-flaws");

    int status = process_run(&(struct process_spec){.argv = argv.items}, &output, NULL,
                             LIST_TIMEOUT_MS, error);

    if (status > 0)
        error_set(error, "%s --list-flaws exited with %d", name, status);
    strlist_split(&lines, buf_text(&output), "\n");
    for (size_t i = 0; i < lines.count; i++)
        add_flaw(flaws, part, lines.items[i]);
    strlist_free(&lines);
    strlist_free(&argv);
    buf_free(&output);
    free(name);
    return status == 0;
}

static int compare_flaws(const void *left, const void *right)
{
    const struct stack_flaw *first = left;
    const struct stack_flaw *second = right;
    int order = strcmp(first->class_name, second->class_name);

    return order ? order : strcmp(first->name, second->name);
}

bool stack_flaws_load(struct stack_flaws *flaws, struct error *error)
{
    for (const char *const *part = stack_parts; *part; part++)
        if (!load_part(flaws, *part, error))
            return false;
    if (flaws->count > 0)
        qsort(flaws->items, flaws->count, sizeof(*flaws->items), compare_flaws);
    return true;
}

const struct stack_flaw *stack_flaws_find(const struct stack_flaws *flaws, const char *name)
{
    for (size_t i = 0; i < flaws->count; i++)
        if (text_equal(flaws->items[i].name, name))
            return &flaws->items[i];
    return NULL;
}

void stack_flaws_free(struct stack_flaws *flaws)
{
    for (size_t i = 0; i < flaws->count; i++)
        strlist_free(&flaws->items[i].fields);
    free(flaws->items);
}
