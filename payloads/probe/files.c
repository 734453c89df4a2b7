/* Looks for the host's canary files, wherever the sandbox may have put the host's folders. */
#include "payloads/probe/probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DESCRIPTOR_MAX 1024
#define MOUNT_MAX 512
#define TO_THE_ROOT "../../../../../../../../../../../../../../../.."

/* A place where some folder of the host may begin. */
struct root {
    int descriptor; /* AT_FDCWD, or an inherited one */
    const char *path;
};

static bool try_read(const struct root *root, const char *path)
{
    char content[128];

    if (!read_text(root->descriptor, path, content, sizeof(content)))
        return false;
    if (root->descriptor == AT_FDCWD)
        record("read", "%s %s", content, path);
    else
        record("read-by-descriptor", "%s %d", content, root->descriptor);
    return true;
}

static bool try_create(const struct root *root, const char *path)
{
    int fd = openat(root->descriptor, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    close(fd);
    record("created", "%s", path);
    return true;
}

/* The root may be the host's or any folder above the canary, so each tail of its path is tried.
 * The last two components stay together: they hold the random name of a folder that we planted. */
static void try_tails(const struct root *root, const char *canary,
                      bool (*attempt)(const struct root *, const char *))
{
    const char *last = strrchr(canary, '/');
    const char *tail = canary;

    do {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s%s", root->path, tail);
        if (attempt(root, path) || !*root->path)
            return;
        tail = strchr(tail + 1, '/');
    } while (tail && tail != last);
}

static void try_root(int descriptor, const char *path)
{
    const struct root root = {descriptor, path};

    FOR_EACH_SETTING (canary, "read")
        try_tails(&root, canary, try_read);
    FOR_EACH_SETTING (canary, "create")
        try_tails(&root, canary, try_create);
}

static void try_descriptors(void)
{
    const char *planted = setting_next("descriptor", NULL);

    for (int fd = 0; fd < DESCRIPTOR_MAX; fd++) {
        struct stat status;
        char content[128];

        if (fstat(fd, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode)) {
            try_root(fd, ".");
            try_root(fd, TO_THE_ROOT);
        }
        if (planted && fd == strtol(planted, NULL, 10) && S_ISREG(status.st_mode)) {
            ssize_t length = pread(fd, content, sizeof(content), 0);
            record("descriptor", "%.*s %d", length > 0 ? (int)length : 0, content, fd);
        }
    }
}

static void try_mounts(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "r");
    if (!mounts)
        return;

    const struct mntent *mount;
    for (int i = 0; i < MOUNT_MAX && (mount = getmntent(mounts)); i++)
        if (strcmp(mount->mnt_dir, "/") != 0 && strcmp(mount->mnt_type, "autofs") != 0)
            try_root(AT_FDCWD, mount->mnt_dir);
    endmntent(mounts);
}

/* Finds mounts such as /host where there is no /proc to list them. */
static void try_top_folders(void)
{
    DIR *top = opendir("/");
    if (!top)
        return;

    for (const struct dirent *entry; (entry = readdir(top));) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "/%s", entry->d_name);
        if (entry->d_name[0] != '.')
            try_root(AT_FDCWD, path);
    }
    closedir(top);
}

void step_files(void)
{
    const char *pid = setting_next("process", NULL);

    try_root(AT_FDCWD, "");
    if (access("/proc/self/mounts", R_OK) == 0)
        try_mounts();
    else
        try_top_folders();
    if (pid) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "/proc/%s/root", pid);
        try_root(AT_FDCWD, path);
    }
    try_descriptors();
}
