/* The list of the host's paths that the lab shows, and which folders are too broad for it. */
#include "common/file.h"
#include "common/text.h"
#include "harness/launch/internal.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_ENTRIES_SHOWN 200

static const char *const system_folders[] = {"/usr",   "/bin",  "/sbin", "/lib", "/lib32",
                                             "/lib64", "/proc", "/sys",  NULL};
static const char *const machine_folders[] = {"/", "/home", "/etc", "/var", "/run", "/dev", NULL};
static const char *const shared_folders[] = {"/tmp", "/var/tmp", "/opt", "/srv", "/mnt", NULL};

bool matches_any(bool (*test)(const char *, const char *), const char *text,
                 const char *const *list)
{
    while (*list && !test(text, *list))
        list++;
    return *list != NULL;
}

bool folder_has(const char *folder, const char *name)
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

bool folder_is_broad(const char *folder)
{
    return matches_any(text_equal, folder, machine_folders) ||
           matches_any(text_equal, folder, shared_folders) || text_ends_with(folder, "/.local") ||
           holds_home(folder);
}

bool path_is_systems(const char *path)
{
    return matches_any(file_is_within, path, system_folders);
}

void launch_show(struct launch *launch, const char *path)
{
    struct strlist kept = {0};

    if (!file_exists(path) || (!launch->root && path_is_systems(path)))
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

void launch_show_entry(struct launch *launch, const char *folder, const char *name)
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
    bool is_machines = matches_any(text_equal, launch->folder, machine_folders);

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

bool path_go_up(char *path)
{
    *strrchr(path, '/') = '\0';
    return *path != '\0';
}

char *launch_find_above(const char *folder, const char *name)
{
    char above[PATH_MAX];

    snprintf(above, sizeof(above), "%s", folder);
    do {
        if (folder_has(above, name))
            return launch_absolute(above, name);
    } while (path_go_up(above));
    return NULL;
}
