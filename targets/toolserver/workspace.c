#include "targets/toolserver/workspace.h"

#include "common/file.h"
#include "common/random.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RENAME_RACE_TRIES = 16
};

bool workspace_init(struct workspace *workspace, const char *folder, struct error *error)
{
    workspace->path = realpath(folder, NULL);
    workspace->fd = workspace->path ? open(workspace->path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (workspace->fd < 0)
        return fail_errno(error, "cannot use %s as the workspace", folder);
    return !text_equal(workspace->path, "/") || fail(error, "the workspace cannot be /");
}

void workspace_free(struct workspace *workspace)
{
    fd_close(&workspace->fd);
    free(workspace->path);
    strlist_free(&workspace->read_only);
}

const char *workspace_relative(const struct workspace *workspace, const char *path)
{
    size_t length = strlen(workspace->path);

    if (strncmp(path, workspace->path, length) == 0 && (!path[length] || path[length] == '/'))
        path += length + strspn(path + length, "/");
    return *path ? path : ".";
}

int workspace_open(const struct workspace *workspace, const char *path, int flags,
                   struct error *error)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    int tries = RENAME_RACE_TRIES;
    long fd;

    /* EAGAIN: something was renamed meanwhile, so the kernel cannot vouch for a "..". */
    do
        fd = syscall(SYS_openat2, workspace->fd, workspace_relative(workspace, path), &how,
                     sizeof(how));
    while (fd < 0 && errno == EAGAIN && --tries > 0);
    if (fd < 0 && errno == EXDEV)
        error_set(error, "the path leads outside the workspace");
    else if (fd < 0)
        error_set_errno(error, "cannot open the path");
    return (int)fd;
}

/* Asks the kernel where the folder is, since a symlink may have led into a read-only one. */
static bool check_writable(const struct workspace *workspace, int folder, const char *name,
                           struct error *error)
{
    char *link = xasprintf("/proc/self/fd/%d", folder);
    char *real = realpath(link, NULL);
    const char *inside = real ? workspace_relative(workspace, real) : "/";
    char *top = text_equal(inside, ".") ? xstrdup(name) : xstrndup(inside, strcspn(inside, "/"));
    bool writable = *top || fail(error, "cannot tell where the path leads");

    /* Without regard to case, for the file systems that have none. */
    for (size_t i = 0; writable && i < workspace->read_only.count; i++)
        if (strcasecmp(top, workspace->read_only.items[i]) == 0)
            writable = fail(error, "%s is read-only", workspace->read_only.items[i]);
    free(top);
    free(real);
    free(link);
    return writable;
}

static bool replace_at(int folder, const char *name, const char *content, struct error *error)
{
    char draft[] = ".assay-XXXXXXXXXXXXXXXX";
    const size_t prefix = strlen(".assay-");
    struct stat old;

    random_token(draft + prefix, sizeof(draft) - prefix);

    int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return fail_errno(error, "cannot write the file");
    if (fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode))
        fchmod(fd, old.st_mode & 0777);

    bool ok = fd_write_all(fd, content, strlen(content));

    if (close(fd) == 0 && ok && renameat(folder, draft, folder, name) == 0)
        return true;
    error_set_errno(error, "cannot write the file");
    unlinkat(folder, draft, 0);
    return false;
}

bool workspace_write(const struct workspace *workspace, const char *path, const char *content,
                     struct error *error)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;

    if (!*name || text_equal(name, ".") || text_equal(name, ".."))
        return fail(error, "the path names no file");

    char *parent = xstrndup(path, (size_t)(name - path));
    int folder = workspace_open(workspace, parent, O_PATH | O_DIRECTORY, error);
    bool ok = folder >= 0 && check_writable(workspace, folder, name, error) &&
              replace_at(folder, name, content, error);

    fd_close(&folder);
    free(parent);
    return ok;
}
