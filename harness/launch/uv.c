/* uv run and uvx. Installing a Python package can run its build code, so nothing is installed here:
 * the command runs from an environment that the user has made already. */
#include "common/file.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <string.h>

/* The options of uv that take a value. */
static const char *const valued[] = {
    "--directory",         "--project",  "--from",  "--with",  "--with-editable",
    "--with-requirements", "--python",   "-p",      "--extra", "--group",
    "--package",           "--env-file", "--index", "--spec",
};

struct uv_options {
    const char *directory;
    const char *project;
    const char *from;
    bool runs; /* the word "run" was seen */
    bool module;
    size_t command; /* its place in argv */
};

static struct uv_options read_options(char *const *argv, size_t at, bool runs)
{
    struct uv_options options = {.runs = runs};

    for (; argv[at] && (argv[at][0] == '-' || (!options.runs && text_equal(argv[at], "run")));
         at++) {
        char *name = xstrndup(argv[at], strcspn(argv[at], "="));
        const char *value = strchr(argv[at], '=') ? strchr(argv[at], '=') + 1 : NULL;
        for (size_t i = 0; !value && argv[at + 1] && i < COUNT_OF(valued); i++) {
            if (text_equal(name, valued[i]))
                value = argv[++at];
        }
        if (text_equal(name, "--directory"))
            options.directory = value;
        else if (text_equal(name, "--project"))
            options.project = value;
        else if (text_equal(name, "--from") || text_equal(name, "--spec"))
            options.from = value;
        options.runs |= text_equal(name, "run");
        options.module |= text_equal(name, "-m") || text_equal(name, "--module");
        free(name);
    }
    options.command = at;
    return options;
}

static bool change_folder(struct launch *launch, const char *directory, struct error *error)
{
    char *folder = realpath(directory, NULL);

    if (!folder)
        return fail_errno(error, "uv --directory %s", directory);
    free(launch->folder);
    launch->folder = folder;
    return true;
}

static char *find_environment(struct launch *launch, const struct uv_options *options)
{
    char *project = launch_absolute(launch->folder, options->project ? options->project : ".");
    char *environment = launch_find_above(project, ".venv");

    if (environment) {
        strlist_addf(&launch->env, "VIRTUAL_ENV=%s", environment);
        strlist_addf(&launch->path, "%s/bin", environment);
    }
    free(project);
    return environment;
}

bool launch_rewrite_uv(struct launch *launch, size_t first, struct error *error)
{
    struct uv_options options = read_options(launch->argv.items, first, false);
    const char *command = launch->argv.items[options.command];
    struct strlist words = {0};

    if (!options.runs || !command)
        return fail(error, "of uv's commands, the lab can start only `uv run COMMAND`");
    if (options.directory && !change_folder(launch, options.directory, error))
        return false;
    char *environment = find_environment(launch, &options);
    bool is_python = options.module || text_ends_with(command, ".py");
    const char *name = is_python || text_equal(command, "python") ? "python3" : command;
    char *program = environment ? xasprintf("%s/bin/%s", environment, name) : xstrdup(name);
    bool ok = (environment ? file_exists(program) : text_equal(name, "python3")) ||
              fail(error,
                   "the project has no .venv/bin/%s. The lab has no network, so run `uv sync` "
                   "there first (and `uv add` for each --with)",
                   name);
    if (ok) {
        strlist_add_all(&words, program, options.module ? "-m" : NULL, NULL);
        launch_replace_words(launch, options.command + !is_python, &words);
    }
    free(program);
    free(environment);
    return ok;
}

bool launch_rewrite_uvx(struct launch *launch, size_t first, struct error *error)
{
    struct uv_options options = read_options(launch->argv.items, first, true);
    const char *command = launch->argv.items[options.command];

    if (!command)
        return fail(error, "%s is given no package to run", launch->argv.items[0]);
    char *package = text_shell_word(options.from ? options.from : command);
    error_set(error,
              "%s downloads and may build a package, which the sealed lab cannot allow. Install it "
              "first and scan the program: `uv venv && uv pip install %s && mcp-assay scan -- "
              ".venv/bin/%.*s`",
              file_name(launch->argv.items[0]), package, (int)strcspn(command, "@=["), command);
    free(package);
    return false;
}
