#include "common/options.h"

#include "common/error.h"
#include "common/exit_code.h"
#include "common/text.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_OPTIONS = 64,
    HELP_COLUMN = 26,
    HELP_WIDTH = 80,
    OPERAND = 1,
    FIRST_LONG = 256
};

/* The options of a command with its groups laid flat, in the forms that getopt_long takes. */
struct table {
    const struct option_spec *specs[MAX_OPTIONS];
    struct option longs[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    size_t count;
};

static const struct option_spec help_option[] = {
    {"help", OPTION_FLAG, NULL, NULL, "Print this help", 'h'},
    {0},
};

static void add_options(struct table *table, const struct option_spec *spec)
{
    for (; spec && (spec->name || spec->type == OPTION_GROUP); spec++) {
        if (spec->type == OPTION_GROUP) {
            add_options(table, spec->destination);
            continue;
        }
        if (table->count == MAX_OPTIONS)
            abort();

        bool has_value = spec->type != OPTION_FLAG;
        int code = spec->letter ? spec->letter : FIRST_LONG + (int)table->count;

        if (spec->letter)
            sprintf(strchr(table->letters, '\0'), "%c%s", spec->letter, has_value ? ":" : "");
        table->longs[table->count] = (struct option){spec->name, has_value, NULL, code};
        table->specs[table->count++] = spec;
    }
}

static void print_wrapped(const char *text, int column, int indent)
{
    for (bool first = true; *text; first = false) {
        int word = (int)strcspn(text, " ");

        if (first ? indent > 0 && column > indent - 2 : column + 1 + word > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < indent ? indent - column : column > 0, "", word, text);
        text += word;
        text += strspn(text, " ");
    }
    putchar('\n');
}

static void print_help(const struct command_line *line, const struct table *table)
{
    struct strlist forms = {0};

    strlist_split(&forms, line->usage && *line->usage ? line->usage : "[OPTION]...", "\n");
    for (size_t i = 0; i < forms.count; i++)
        printf("%s %s %s\n", i == 0 ? "Usage:" : "      ", line->name, forms.items[i]);
    strlist_free(&forms);

    putchar('\n');
    if (strchr(line->about, '\n'))
        puts(line->about);
    else
        print_wrapped(line->about, 0, 0);
    puts("\nOptions:");
    for (size_t i = 0; i < table->count; i++) {
        const struct option_spec *spec = table->specs[i];
        int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

        column += printf("--%s", spec->name);
        if (spec->value_name)
            column += printf(" %s", spec->value_name);
        print_wrapped(spec->help, column, HELP_COLUMN);
    }
}

int options_refuse(const struct command_line *line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *cause = xvasprintf(format, arguments);
    va_end(arguments);

    complain("%s\nSee %s --help.", cause, line->name);
    free(cause);
    return EXIT_USAGE;
}

static bool store(const struct option_spec *spec, const char *value, struct error *error)
{
    int64_t max = spec->max ? spec->max : INT64_MAX;

    if (spec->type == OPTION_FLAG)
        *(bool *)spec->destination = true;
    else if (spec->type == OPTION_TEXT)
        *(const char **)spec->destination = value;
    else if (spec->type == OPTION_LIST)
        strlist_add(spec->destination, value);
    else if (!text_to_integer(value, spec->min, max, spec->destination))
        return fail(error, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                    spec->name, spec->min, max, value);
    return true;
}

static bool add_operand(const struct command_line *line, const char *word, struct error *error)
{
    if (!line->operands)
        return fail(error, "unexpected argument \"%s\"%s", word,
                    line->command ? "; put -- before the command to run" : "");
    strlist_add(line->operands, word);
    return true;
}

static bool take(const struct command_line *line, const struct table *table, int code,
                 const char *word, struct error *error)
{
    if (code == OPERAND)
        return add_operand(line, optarg, error);
    if (code == ':')
        return fail(error, "%s needs a value", word);
    for (size_t i = 0; i < table->count; i++) {
        if (table->longs[i].val == code)
            return store(table->specs[i], optarg, error);
    }
    return fail(error, "unknown option %.*s", (int)strcspn(word, "="), word);
}

bool options_parse(const struct command_line *line, int argc, char **argv, int *exit_code)
{
    /* "-" keeps operands in place, and ":" tells a missing value from an unknown option. */
    struct table table = {.letters = "-:"};
    struct error error;
    bool ok = true;

    add_options(&table, line->options);
    add_options(&table, help_option);
    optind = 0;
    while (ok) {
        const char *word = argv[optind ? optind : 1];
        int code = getopt_long(argc, argv, table.letters, table.longs, NULL);

        if (code == -1)
            break;
        if (code == 'h') {
            print_help(line, &table);
            *exit_code = EXIT_CLEAN;
            return false;
        }
        ok = take(line, &table, code, word, &error);
    }

    if (line->command)
        *line->command = optind < argc ? argv + optind : NULL;
    for (int i = optind; ok && !line->command && i < argc; i++)
        ok = add_operand(line, argv[i], &error);
    if (!ok)
        *exit_code = options_refuse(line, "%s", error.text);
    return ok;
}
