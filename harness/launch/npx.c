/* npx PACKAGE: fetched on the host with no script run, then started from the cache. */
#include "common/clock.h"
#include "common/file.h"
#include "common/jsonfile.h"
#include "common/pattern.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <string.h>

#define INSTALL_TIMEOUT_MS 600000
#define NAME "(?:@[\\w.~-]+/)?[\\w][\\w.~-]*"
/* Any other source, such as git, is built by its own scripts when it is installed. */
#define REGISTRY_SPEC "^" NAME "(?:@[\\w.^~<>=*|+ -]+)?\\z"
#define PINNED_SPEC "^" NAME "@\\d+\\.\\d+\\.\\d+[\\w.+-]*\\z"

static bool matches(const char *source, const char *text)
{
    struct pattern *pattern = pattern_must_compile(source, 0);
    bool found = pattern_matches(pattern, text);
    pattern_free(pattern);
    return found;
}

static char *package_name(const char *spec)
{
    return xstrndup(spec, *spec ? 1 + strcspn(spec + 1, "@") : 0);
}

static bool install(const char *folder, const void *context, struct error *error)
{
    const struct strlist *specs = context;
    struct strlist argv = {0};
    struct buf errors = BUF_INIT(600);

    /* As variables, the settings also bind any npm that npm starts. */
    strlist_add_all(&argv, "env", "npm_config_ignore_scripts=true", "npm_config_git=false", "npm",
                    "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error",
                    "--prefix", folder, "--", NULL);
    strlist_extend(&argv, specs->items);
    struct process_spec spec = {.argv = argv.items, .folder = folder};
    int status = process_run(&spec, NULL, &errors, INSTALL_TIMEOUT_MS, error);
    if (status > 0)
        error_set(error, "npm could not fetch %s:\n%s", specs->items[0], buf_text(&errors));
    buf_free(&errors);
    strlist_free(&argv);
    return status == 0;
}

/* The folder with the packages in its node_modules, or NULL. */
static char *fetch(const struct strlist *specs, struct error *error)
{
    char today[TIMESTAMP_SIZE] = "";

    for (size_t i = 0; i < specs->count; i++) {
        if (!matches(REGISTRY_SPEC, specs->items[i])) {
            error_set(error,
                      "%s is not in a registry, and installing it could run its code outside the "
                      "lab. Install it yourself and scan `node SCRIPT`",
                      specs->items[i]);
            return NULL;
        }
        /* What is not pinned is fetched anew each day. */
        if (!matches(PINNED_SPEC, specs->items[i]))
            clock_timestamp(today);
    }
    char *joined = strlist_join(specs, " ");
    char *key = xasprintf("%s %.10s", joined, today);
    char *folder = launch_cached("npx", key, install, specs, error);
    free(key);
    free(joined);
    return folder;
}

/* As npx chooses: the only program, or the one named like the package. */
static const char *choose_program(const json_t *manifest)
{
    json_t *programs = json_object_get(manifest, "bin");
    const char *named = json_get_text(programs, file_name(json_get_text_or(manifest, "name", "")));
    const char *only = json_string_value(programs);
    const char *key;
    json_t *script;

    json_object_foreach (programs, key, script) {
        if (named || (only && !text_equal(only, json_string_value(script))))
            return named;
        only = json_string_value(script);
    }
    return only;
}

/* Adds the words that run the package in `folder`. */
static bool run_package(const char *folder, struct strlist *words, struct error *error)
{
    struct jsonfile manifest;
    char *path = launch_absolute(folder, "package.json");
    bool ok = jsonfile_load(&manifest, path, error);
    const char *program = ok ? choose_program(manifest.root) : NULL;
    char *script = program ? launch_absolute(folder, program) : NULL;

    if (script && file_is_within(script, folder)) {
        if (text_ends_with(script, "js"))
            strlist_add(words, "node");
        strlist_add(words, script);
    } else if (ok) {
        ok = fail(error, "%s names no one program to run: write `npx -p PACKAGE PROGRAM`", path);
    }
    jsonfile_free(&manifest);
    free(script);
    free(path);
    return ok;
}

/* npx takes what the project has installed before it fetches anything. */
static char *find_installed(const struct launch *launch, const char *format, const char *spec)
{
    char *name = xasprintf(format, spec);
    char *path = launch_find_above(launch->folder, name);
    free(name);
    return path;
}

static bool run_spec(struct launch *launch, const char *spec, struct strlist *words,
                     struct error *error)
{
    char *path = find_installed(launch, "node_modules/.bin/%s", spec);
    bool is_folder = spec[0] == '.' || spec[0] == '/';

    if (path && !is_folder) {
        strlist_add_owned(words, path);
        return true;
    }
    free(path);
    path = is_folder ? launch_absolute(launch->folder, spec)
                     : find_installed(launch, "node_modules/%s", spec);
    if (!path) {
        char *cache = fetch(&(struct strlist){(char *[]){(char *)spec, NULL}, 1}, error);
        char *name = package_name(spec);
        path = cache ? xasprintf("%s/node_modules/%s", cache, name) : NULL;
        free(name);
        free(cache);
    }
    bool ok = path && run_package(path, words, error);
    free(path);
    return ok;
}

static bool run_from_packages(const struct strlist *specs, const char *program,
                              struct strlist *words, struct error *error)
{
    char *cache = fetch(specs, error);

    if (cache)
        strlist_addf(words, "%s/node_modules/.bin/%s", cache, program);
    free(cache);
    return words->count > 0;
}

bool launch_rewrite_npx(struct launch *launch, size_t first, struct error *error)
{
    char *const *argv = launch->argv.items;
    struct strlist specs = {0};
    struct strlist words = {0};
    size_t at = first;
    bool ok;

    for (; argv[at] && argv[at][0] == '-'; at++) {
        if ((text_equal(argv[at], "-p") || text_equal(argv[at], "--package")) && argv[at + 1])
            strlist_add(&specs, argv[++at]);
        else if (text_starts_with(argv[at], "--package="))
            strlist_add(&specs, argv[at] + strlen("--package="));
    }
    if (!argv[at])
        ok = fail(error, "%s is given no package to run", argv[0]);
    else if (specs.count > 0)
        ok = run_from_packages(&specs, argv[at], &words, error);
    else
        ok = run_spec(launch, argv[at], &words, error);
    if (ok)
        launch_replace_words(launch, at + 1 + text_equal(argv[at + 1], "--"), &words);
    strlist_free(&specs);
    strlist_free(&words);
    return ok;
}
