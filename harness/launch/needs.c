/* Which of the host's files a command needs: its interpreter, its environment, its package. */
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <glob.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_HOPS 16 /* through links and #! lines */
#define MAX_ENTRIES_SHOWN 200
#define SHIM_TIMEOUT_MS 30000

/* Each list ends with NULL. */
static const char *const system_folders[] = {"/usr",   "/bin",  "/sbin", "/lib", "/lib32",
                                             "/lib64", "/proc", "/sys",  NULL};
static const char *const machine_folders[] = {"/", "/home", "/etc", "/var", "/run", "/dev", NULL};
static const char *const shared_folders[] = {"/tmp", "/var/tmp", "/opt", "/srv", "/mnt", NULL};
static const char *const package_markers[] = {"package.json", "pyproject.toml", "setup.py",
                                              "deno.json",    "Gemfile",        NULL};
static const char *const script_endings[] = {".js", ".mjs", ".cjs", ".ts",  ".mts", ".py",
                                             ".rb", ".php", ".sh",  ".jar", ".dll", NULL};
static const char *const interpreters[] = {"node", "python", "python3", "bun", "deno", NULL};

static char *show_program(struct launch *launch, const char *name, int hops, struct error *error);

static bool any(bool (*test)(const char *, const char *), const char *text, const char *const *list)
{
    while (*list && !test(text, *list))
        list++;
    return *list != NULL;
}

static bool has_entry(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return file_exists(path);
}

static bool holds_home(const char *folder)
{
    const struct passwd *user = getpwuid(geteuid());
    const char *homes[] = {getenv("HOME"), user ? user->pw_dir : NULL};
    char real[PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (homes[i] && realpath(homes[i], real) &&
            (file_is_within(real, folder) || file_is_within(homes[i], folder)))
            return true;
    }
    return false;
}

/* Whether a folder holds far more than one program's files. */
static bool is_broad(const char *folder)
{
    return any(text_equal, folder, machine_folders) || any(text_equal, folder, shared_folders) ||
           text_ends_with(folder, "/.local") || holds_home(folder);
}

void launch_show(struct launch *launch, const char *path)
{
    struct strlist kept = {0};

    if (!file_exists(path) || (!launch->root && any(file_is_within, path, system_folders)))
        return;
    for (size_t i = 0; i < launch->shown.count; i++) {
        if (file_is_within(path, launch->shown.items[i]))
            return;
    }
    for (size_t i = 0; i < launch->shown.count; i++) {
        if (!file_is_within(launch->shown.items[i], path))
            strlist_add(&kept, launch->shown.items[i]);
    }
    strlist_add(&kept, path);
    strlist_free(&launch->shown);
    launch->shown = kept;
}

static void show_entry(struct launch *launch, const char *folder, const char *name)
{
    char *path = launch_absolute(folder, name);
    launch_show(launch, path);
    free(path);
}

/* Keys and settings are in a home's hidden entries, and a link may lead to them. */
static void show_plain_entries(struct launch *launch, const char *folder)
{
    struct strlist names = {0};

    file_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count && launch->shown.count < MAX_ENTRIES_SHOWN; i++) {
        char *path = launch_absolute(folder, names.items[i]);
        char *real = realpath(path, NULL);
        if (names.items[i][0] != '.' && text_equal(path, real) && !holds_home(path))
            launch_show(launch, path);
        free(real);
        free(path);
    }
    strlist_free(&names);
}

void launch_show_folder(struct launch *launch)
{
    bool is_machines = any(text_equal, launch->folder, machine_folders);

    launch->folder_hidden = is_machines || holds_home(launch->folder);
    if (!launch->folder_hidden)
        launch_show(launch, launch->folder);
    else if (!is_machines)
        show_plain_entries(launch, launch->folder);
}

char *launch_absolute(const char *folder, const char *name)
{
    char real[PATH_MAX];
    char *path = name[0] == '/' ? xstrdup(name)
                                : xasprintf("%s/%s", strcmp(folder, "/") ? folder : "", name);
    char *parent = file_parent(path);
    char *resolved = NULL;

    if (file_is_folder(path) && (text_ends_with(path, ".") || text_ends_with(path, "/")))
        resolved = realpath(path, NULL);
    else if ((strstr(path, "./") || strstr(path, "//")) && realpath(parent, real))
        resolved = xasprintf("%s/%s", strcmp(real, "/") ? real : "", file_name(path));
    free(parent);
    if (!resolved)
        return path;
    free(path);
    return resolved;
}

/* Cuts off the last name of an absolute path. False, at the top, if no name is left. */
static bool go_up(char *path)
{
    *strrchr(path, '/') = '\0';
    return *path != '\0';
}

char *launch_find_above(const char *folder, const char *name)
{
    char above[PATH_MAX];

    snprintf(above, sizeof(above), "%s", folder);
    do {
        if (has_entry(above, name))
            return launch_absolute(above, name);
    } while (go_up(above));
    return NULL;
}

/* The first line of a file, if it starts with `prefix`; what follows the prefix is kept. */
static bool read_first_line(const char *path, const char *prefix, char line[PATH_MAX])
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
        if (!read_first_line(found.gl_pathv[i], "", path) || path[0] != '/')
            continue;
        char *project = realpath(path, NULL);
        bool is_source = project && (any(has_entry, project, package_markers) ||
                                     has_entry(project, "../pyproject.toml"));
        if (is_source && !is_broad(project))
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
    if (!go_up(prefix) || !text_ends_with(prefix, "/bin") || !go_up(prefix) ||
        !has_entry(prefix, "lib"))
        return false;
    if (text_ends_with(prefix, "/.local")) {
        show_entry(launch, prefix, "lib");
        strlist_addf(&launch->env, "PYTHONUSERBASE=%s", prefix);
    }
    if (is_broad(prefix))
        return false;
    launch_show(launch, prefix);
    show_editable_projects(launch, prefix);
    /* A virtual environment made with copies has no link to the Python it came from. */
    char *settings = launch_absolute(prefix, "pyvenv.cfg");
    if (read_first_line(settings, "home = ", base) && base[0] == '/' && go_up(base) &&
        has_entry(base, "bin/python3") && !is_broad(base))
        launch_show(launch, base);
    free(settings);
    return true;
}

/* node_modules may be a link, and so is a dependency that comes from a local folder. */
static void show_modules(struct launch *launch, const char *folder)
{
    static const char *const patterns[] = {"", "/*", "/@*/*"};
    char path[PATH_MAX];
    glob_t found = {0};

    show_entry(launch, folder, "node_modules");
    for (size_t i = 0; has_entry(folder, "node_modules") && i < COUNT_OF(patterns); i++) {
        snprintf(path, sizeof(path), "%s/node_modules%s", folder, patterns[i]);
        glob(path, GLOB_NOSORT | (i > 0 ? GLOB_APPEND : 0), NULL, &found);
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (readlink(found.gl_pathv[i], path, 1) > 0 && realpath(found.gl_pathv[i], path) &&
            (text_ends_with(path, "/node_modules") || has_entry(path, "package.json")) &&
            !is_broad(path))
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
    for (bool is_own = true; go_up(folder); is_own = false) {
        bool is_package = any(has_entry, folder, package_markers);
        bool is_workspace = is_package && has_entry(folder, "node_modules");
        if ((is_own || is_workspace || (is_package && !found)) && !is_broad(folder))
            launch_show(launch, folder);
        else if (is_package && !found)
            show_entry(launch, folder, "package.json");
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
    if (!go_up(root) || !text_ends_with(root, "/shims") || !go_up(root))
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
    bool is_script = read_first_line(path, "#!", line);
    show_code(launch, path, is_script, 0);
    char *folder = file_parent(path);
    if (!any(file_is_within, folder, system_folders) &&
        (!strchr(name, '/') || text_ends_with(folder, "/bin")))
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

    if (any(text_equal, word, interpreters)) {
        free(show_program(launch, word, 0, NULL));
        return;
    }
    char *path = launch_absolute(launch->folder, word);
    if (file_is_folder(path)) {
        if (word[0] && any(has_entry, path, package_markers) && !is_broad(path))
            launch_show(launch, path);
    } else if (file_exists(path) && !file_is_within(path, "/dev")) {
        bool has_line = read_first_line(path, "#!", line);
        show_code(launch, path, has_line || any(text_ends_with, path, script_endings), 0);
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
        if (!is_broad(path))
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
