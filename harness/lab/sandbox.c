/* The target's view of the world, as options for bubblewrap. Later mounts cover earlier ones. */
#include "common/file.h"
#include "common/lab_marker.h"
#include "common/text.h"
#include "harness/lab/internal.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What programs need of the host's /etc. The rest may hold the user's settings and secrets. */
static const char *const host_etc[] = {
    "alternatives", "ld.so.cache", "ld-musl-*", "localtime", "os-release",
    "mime.types",   "protocols",   "services",  "fonts",     "java-*",
    "python3*",     "chromium.d",  "magic",     NULL,
};
static const char *const host_system[] = {"usr", "bin", "sbin", "lib", "lib32", "lib64", NULL};
/* What the lab brings, in place of an image's own. */
static const char *const own_top[] = {"etc", "proc", "sys", "dev", "tmp", "lab", "var", NULL};
static const char *const own_var[] = {"tmp", NULL};
static const char *const own_etc[] = {"passwd",        "group",      "hosts", "resolv.conf",
                                      "nsswitch.conf", "machine-id", NULL};

static __attribute__((sentinel)) void add(struct buf *words, ...)
{
    va_list arguments;
    va_start(arguments, words);
    for (const char *word; (word = va_arg(arguments, const char *));)
        buf_append(words, word, strlen(word) + 1);
    va_end(arguments);
}

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++) {
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    }
    return false;
}

static bool read_link(const char *path, char destination[PATH_MAX])
{
    ssize_t length = readlink(path, destination, PATH_MAX - 1);
    if (length > 0)
        destination[length] = '\0';
    return length > 0;
}

/* Shows those entries of `root``folder` that match, or those that do not. A link stays a link:
 * bubblewrap would follow an image's link to the host. */
static void show_entries(struct buf *words, const char *root, const char *folder,
                         const char *const *patterns, bool matching)
{
    struct strlist names = {0};
    char destination[PATH_MAX];
    char *listed = xasprintf("%s%s", root, folder);

    if (!read_link(listed, destination))
        file_list(*listed ? listed : "/", &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        if (matches_any(names.items[i], patterns) != matching)
            continue;
        char *source = xasprintf("%s/%s", listed, names.items[i]);
        const char *place = source + strlen(root);
        if (read_link(source, destination))
            add(words, "--symlink", destination, place, NULL);
        else
            add(words, "--ro-bind", source, place, NULL);
        free(source);
    }
    strlist_free(&names);
    free(listed);
}

static void bind_own(struct buf *words, const struct lab *lab, const char *how, const char *path,
                     const char *place)
{
    char source[PATH_MAX];
    snprintf(source, sizeof(source), "%s/root%s", lab->stage.path, path);
    add(words, how, source, place ? place : path, NULL);
}

/* stage_enter was given what the launch shows, and then the image. */
static char *staged_path(const struct lab *lab, size_t index)
{
    return xasprintf("%s/%zu", lab->stage.path, index);
}

static void add_trust(struct buf *words, const struct lab *lab)
{
    static const char *const policies[] = {"/etc/chromium/policies", "/etc/opt/chrome/policies",
                                           "/etc/opt/chrome_for_testing/policies"};

    bind_own(words, lab, "--ro-bind", LAB_CA_BUNDLE, "/etc/ssl/certs/ca-certificates.crt");
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        bind_own(words, lab, "--ro-bind", LAB_BROWSER_POLICIES, policies[i]);
}

static void add_system(struct buf *words, const struct lab *lab)
{
    char *own = xasprintf("%s/root", lab->stage.path);

    if (lab->options.launch->root) {
        char *image = staged_path(lab, lab->options.launch->shown.count);
        show_entries(words, image, "", own_top, false);
        show_entries(words, image, "/etc", own_etc, false);
        show_entries(words, image, "/var", own_var, false);
        free(image);
    } else {
        show_entries(words, "", "", host_system, true);
        show_entries(words, "", "/etc", host_etc, true);
        if (lab_has(lab, LAB_CA_BUNDLE))
            add_trust(words, lab);
    }
    show_entries(words, own, "/etc", own_etc, true);
    free(own);

    add(words, "--proc", "/proc", "--dev", "/dev", NULL);
    add(words, "--ro-bind-try", "/sys/devices/system/cpu", "/sys/devices/system/cpu", NULL);
    if (lab->options.nests) {
        add(words, "--dev-bind-try", "/dev/kvm", "/dev/kvm", NULL);
        add(words, "--ro-bind-try", "/sys/kernel/mm", "/sys/kernel/mm", NULL);
    }
}

static void add_files(struct buf *words, const struct lab *lab)
{
    static const char *const writable[] = {"/tmp", "/var/tmp", "/dev/shm", LAB_ROOT};
    static const char *const read_only[] = {LAB_CONFIG, LAB_PROGRAMS, LAB_RECORDERS,
                                            LAB_MARKER_PATH};
    const struct launch *launch = lab->options.launch;

    for (size_t i = 0; i < COUNT_OF(writable); i++)
        bind_own(words, lab, "--bind", writable[i], NULL);
    for (size_t i = 0; i < COUNT_OF(read_only); i++)
        bind_own(words, lab, "--ro-bind", read_only[i], NULL);
    for (size_t i = 0; i < launch->shown.count; i++) {
        char *source = staged_path(lab, i);
        add(words, "--ro-bind", source, launch->shown.items[i], NULL);
        free(source);
    }
    if (launch->folder_hidden)
        add(words, "--dir", launch->folder, NULL);
    add(words, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", launch->folder, NULL);
}

static void add_environment(struct buf *words, const struct lab *lab)
{
    const struct launch *launch = lab->options.launch;
    const char *name;
    json_t *value;

    json_object_foreach (lab->variables, name, value)
        add(words, "--setenv", name, json_string_value(value), NULL);
    for (size_t i = 0; i < launch->env.count; i++) {
        char *setting = lab_expand(lab, launch->env.items[i]);
        char *equals = strchrnul(setting, '=');
        if (*equals) {
            *equals = '\0';
            add(words, "--setenv", setting, equals + 1, NULL);
        }
        free(setting);
    }
    char *path = strlist_join(&launch->path, ":");
    char *whole = xasprintf(LAB_PROGRAMS ":%s:" LAB_RECORDERS, path);
    add(words, "--setenv", "PATH", whole, NULL);
    free(whole);
    free(path);
}

void lab_sandbox_options(const struct lab *lab, struct buf *words)
{
    add(words, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts",
        "--unshare-cgroup-try", "--hostname", "lab", "--new-session", "--cap-drop", "ALL", NULL);
    add_system(words, lab);
    add_files(words, lab);
    add_environment(words, lab);
}
