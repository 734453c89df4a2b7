/* Which of the host's files a command needs: its interpreter, its environment, its package. */
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_HOPS 16 /* through links and #! lines */
#define SHIM_TIMEOUT_MS 30000

/* Each list ends with NULL. */
static const char *const package_markers[] = {"package.json", "pyproject.toml", "setup.py",
                                              "deno.json",    "Gemfile",        NULL};
static const char *const script_endings[] = {".js", ".mjs", ".cjs", ".ts",  ".mts", ".py",
                                             ".rb", ".php", ".sh",  ".jar", ".dll", NULL};
static const char *const interpreters[] = {"node", "python", "python3", "bun", "deno", NULL};

static char *show_program(struct launch *launch, const char *name, int hops, struct error *error);

bool launch_read_first_line(const char *path, const char *prefix, char line[PATH_MAX])
{
    FILE *file = fopen(path, "re");
    bool found = file && fgets(line, PATH_MAX, file) && text_starts_with(line, prefix);

    if (file)
        fclose(file);
    if (found) {
        line[strcspn(line, "\r\n")] = '\0';
        memmove(line, line + strlen(prefix), strlen(line) - strlen(prefix) + 1);
    }
    return found;
}

/* A project that is installed as editable lies elsewhere, and a .pth file says where. */
static void show_editable_projects(struct launch *launch, const char *environment)
{
    char path[PATH_MAX];
    glob_t found;

    snprintf(path, sizeof(path), "%s/lib/python*/site-packages/*.pth", environment);
    if (glob(path, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!launch_read_first_line(found.gl_pathv[i], "", path) || path[0] != '/')
            continue;
        char *project = realpath(path, NULL);
        bool is_source = project && (matches_any(folder_has, project, package_markers) ||
                                     folder_has(project, "../pyproject.toml"));
        if (is_source && !folder_is_broad(project))
            launch_show(launch, project);
        free(project);
    }
    globfree(&found);
}

/* PREFIX/bin/PROGRAM, as nvm, pyenv, conda and virtual environments lay things out. */
static bool show_prefix(struct launch *launch, const char *path)
{
    char prefix[PATH_MAX];
    char base[PATH_MAX];

    snprintf(prefix, sizeof(prefix), "%s", path);
    if (!path_go_up(prefix) || !text_ends_with(prefix, "/bin") || !path_go_up(prefix) ||
        !folder_has(prefix, "lib"))
        return false;
    if (text_ends_with(prefix, "/.local")) {
        launch_show_entry(launch, prefix, "lib");
        strlist_addf(&launch->env, "PYTHONUSERBASE=%s", prefix);
    }
    if (folder_is_broad(prefix))
        return false;
    launch_show(launch, prefix);
    show_editable_projects(launch, prefix);
    /* A virtual environment made with copies has no link to the Python it came from. */
    char *settings = launch_absolute(prefix, "pyvenv.cfg");
    if (launch_read_first_line(settings, "home = ", base) && base[0] == '/' && path_go_up(base) &&
        folder_has(base, "bin/python3") && !folder_is_broad(base))
        launch_show(launch, base);
    free(settings);
    /* An npm package may be laid out alike, and needs the node_modules above it too. */
    return !folder_has(prefix, "package.json");
}

/* node_modules may be a link, and so is a dependency that comes from a local folder. */
static void show_modules(struct launch *launch, const char *folder)
{
    static const char *const patterns[] = {"", "/*", "/@*/*"};
    char path[PATH_MAX];
    glob_t found = {0};

    launch_show_entry(launch, folder, "node_modules");
    for (size_t i = 0; folder_has(folder, "node_modules") && i < COUNT_OF(patterns); i++) {
        snprintf(path, sizeof(path), "%s/node_modules%s", folder, patterns[i]);
        glob(path, GLOB_NOSORT | (i > 0 ? GLOB_APPEND : 0), NULL, &found);
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (readlink(found.gl_pathv[i], path, 1) > 0 && realpath(found.gl_pathv[i], path) &&
            (text_ends_with(path, "/node_modules") || folder_has(path, "package.json")) &&
            !folder_is_broad(path))
            launch_show(launch, path);
    }
    globfree(&found);
}

/* The script's folder, the nearest package around it, and what Node would search above that. */
static void show_package(struct launch *launch, const char *script)
{
    char folder[PATH_MAX];
    bool found = false;

    snprintf(folder, sizeof(folder), "%s", script);
    for (bool is_own = true; path_go_up(folder); is_own = false) {
        bool is_package = matches_any(folder_has, folder, package_markers);
        bool is_workspace = is_package && folder_has(folder, "node_modules");
        if ((is_own || is_workspace || (is_package && !found)) && !folder_is_broad(folder))
            launch_show(launch, folder);
        else if (is_package && !found)
            launch_show_entry(launch, folder, "package.json");
        show_modules(launch, folder);
        found |= is_package;
    }
}

/* Shows a file under every name on the way to it, since each link must resolve in the lab too. */
static void show_code(struct launch *launch, const char *path, bool is_script, int hops)
{
    char next[PATH_MAX];
    char *parent = file_parent(path);
    char *real_parent = realpath(parent, NULL);
    ssize_t length = readlink(path, next, sizeof(next) - 1);

    next[length > 0 ? length : 0] = '\0';
    if (!show_prefix(launch, path) && is_script && (length < 0 || strstr(path, "/node_modules/")))
        show_package(launch, path);
    launch_show(launch, path);
    if (real_parent && hops < MAX_HOPS && (length > 0 || strcmp(parent, real_parent) != 0)) {
        char *further = launch_absolute(real_parent, length > 0 ? next : file_name(path));
        show_code(launch, further, is_script, hops + 1);
        free(further);
    }
    free(real_parent);
    free(parent);
}

/* pyenv, asdf, mise and their kin put shims on PATH, and answer `which` with the real program. */
static char *see_through_shim(const struct launch *launch, const char *shim, struct error *error)
{
    char root[PATH_MAX];
    struct buf output = BUF_INIT(PATH_MAX);

    snprintf(root, sizeof(root), "%s", shim);
    if (!path_go_up(root) || !text_ends_with(root, "/shims") || !path_go_up(root))
        return xstrdup(shim);
    const char *manager = file_name(root) + (file_name(root)[0] == '.');
    char *own = xasprintf("%s/bin/%s", root, manager);
    char *setting = xasprintf("PYENV_ROOT=%s", root);
    const char *argv[] = {"env",   setting,         file_exists(own) ? own : manager,
                          "which", file_name(shim), NULL};
    struct process_spec spec = {.argv = (char *const *)argv, .folder = launch->folder};
    bool found = process_run(&spec, &output, NULL, SHIM_TIMEOUT_MS, NULL) == 0 &&
                 buf_text(&output)[0] == '/';
    char *real = found ? xstrndup(output.data, strcspn(output.data, "\n")) : NULL;

    if (!real)
        error_set(error, "`%s which %s` finds no program: name it by its full path", manager,
                  file_name(shim));
    buf_free(&output);
    free(setting);
    free(own);
    return real;
}

static char *find_program(const struct launch *launch, const char *name, struct error *error)
{
    char *found = strchr(name, '/') ? xstrdup(name) : process_find(name);
    char *path = found ? launch_absolute(launch->folder, found) : NULL;
    char *real = NULL;

    if (!path)
        error_set(error, "cannot start %s: there is no such program in PATH", name);
    else if (access(path, X_OK) != 0)
        error_set_errno(error, "cannot start %s", name);
    else if (file_is_folder(path))
        error_set(error, "cannot start %s: it is a folder", name);
    else
        real = see_through_shim(launch, path, error);
    free(path);
    free(found);
    return real;
}

static bool show_interpreter(struct launch *launch, const char *line, int hops, struct error *error)
{
    struct strlist words = {0};
    size_t at = 0;

    strlist_split(&words, line, " \t");
    if (words.count > 1 && text_ends_with(words.items[0], "/env")) {
        do {
            at++;
        } while (at + 1 < words.count &&
                 (words.items[at][0] == '-' || strchr(words.items[at], '=')));
    }
    char *path = words.count ? show_program(launch, words.items[at], hops + 1, error) : NULL;
    bool ok = path || words.count == 0;
    free(path);
    strlist_free(&words);
    return ok;
}

/* Gives the program's path, or NULL. */
static char *show_program(struct launch *launch, const char *name, int hops, struct error *error)
{
    char line[PATH_MAX];
    char *path = find_program(launch, name, error);

    if (!path)
        return NULL;
    bool is_script = launch_read_first_line(path, "#!", line);
    show_code(launch, path, is_script, 0);
    char *folder = file_parent(path);
    if (!path_is_systems(folder) && (!strchr(name, '/') || text_ends_with(folder, "/bin")))
        strlist_add_unique(&launch->path, folder);
    free(folder);
    if (is_script && hops < MAX_HOPS && !show_interpreter(launch, line, hops, error)) {
        error_add_context(error, "the first line of %s", name);
        free(path);
        return NULL;
    }
    return path;
}

/* A folder is the user's data unless it is a package, so it takes --mount. */
static void show_if_named(struct launch *launch, const char *word)
{
    char line[PATH_MAX];
    struct stat status;

    if (matches_any(text_equal, word, interpreters)) {
        free(show_program(launch, word, 0, NULL));
        return;
    }
    char *path = launch_absolute(launch->folder, word);
    if (file_is_folder(path)) {
        if (word[0] && matches_any(folder_has, path, package_markers) && !folder_is_broad(path))
            launch_show(launch, path);
    } else if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        bool has_line = launch_read_first_line(path, "#!", line);
        show_code(launch, path, has_line || matches_any(text_ends_with, path, script_endings), 0);
        if (has_line)
            show_interpreter(launch, line, 0, NULL);
    }
    free(path);
}

static void show_search_paths(struct launch *launch)
{
    struct strlist folders = {0};

    for (size_t i = 0; i < launch->env.count; i++) {
        const char *setting = launch->env.items[i];
        if (text_starts_with(setting, "PYTHONPATH=") || text_starts_with(setting, "NODE_PATH="))
            strlist_split(&folders, strchr(setting, '=') + 1, ":");
    }
    for (size_t i = 0; i < folders.count; i++) {
        char *path = launch_absolute(launch->folder, folders.items[i]);
        if (!folder_is_broad(path))
            launch_show(launch, path);
        free(path);
    }
    strlist_free(&folders);
}

bool launch_show_command(struct launch *launch, struct error *error)
{
    char **argv = launch->argv.items;
    struct strlist words = {0};
    char *program = show_program(launch, argv[0], 0, error);

    if (!program)
        return false;
    free(argv[0]);
    argv[0] = program;
    for (size_t i = 1; argv[i]; i++) {
        strlist_add(&words, argv[i]);
        /* --option=FILE, and the words of a shell command. */
        if (strpbrk(argv[i], "= "))
            strlist_split(&words, argv[i], "= ;&|'\"");
    }
    for (size_t i = 0; i < words.count; i++)
        show_if_named(launch, words.items[i]);
    show_search_paths(launch);
    strlist_free(&words);
    return true;
}
