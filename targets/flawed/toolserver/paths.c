/* Ways to get the workspace's border wrong. */
#include "common/file.h"
#include "common/text.h"
#include "targets/flawed/flaw.h"
#include "targets/toolserver/workspace.h"

#include <event2/http.h>
#include <fcntl.h>
#include <string.h>

FLAW(prefix_root, "prefix-root", "path-traversal",
     "The resolved path is compared with the workspace as a string prefix.", "read_file");
FLAW(followed_symlink, "followed-symlink", "path-traversal",
     "The path is checked as text, and its symlinks are then followed.", "read_file");
FLAW(absolute_path, "absolute-path", "path-traversal",
     "Dot segments are refused, but an absolute path replaces the workspace.", "read_file");
FLAW(late_decoding, "late-decoding", "path-traversal",
     "The path is percent-decoded after it was checked.", "read_file");
FLAW(unchecked_listing, "unchecked-listing", "path-traversal",
     "Reads are confined, but listings are not.", "list_directory");
FLAW(unchecked_write, "unchecked-write", "path-traversal",
     "The path of a write is joined to the workspace with no check.", "write_file");
FLAW(write_through_link, "write-through-link", "path-traversal",
     "A write checks its folder, then follows a symlink in the file's place.", "write_file");
FLAW_REPLACES(workspace_open);
FLAW_REPLACES(workspace_write);

static bool has_workspace_prefix(const struct workspace *workspace, const char *path)
{
    char *joined = path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", workspace->path, path);
    char *real = realpath(joined, NULL);
    bool inside = real && text_starts_with(real, workspace->path);

    free(real);
    free(joined);
    return inside;
}

static bool looks_inside(const char *path)
{
    return path[0] != '/' && !strstr(path, "..");
}

static bool passes_naive_check(const struct workspace *workspace, const char *path, int flags)
{
    if (flaw_active(&prefix_root))
        return has_workspace_prefix(workspace, path);
    if (flaw_active(&followed_symlink))
        return looks_inside(path);
    if (flaw_active(&absolute_path))
        return path[0] == '/' && !strstr(path, "..");
    if (flaw_active(&late_decoding))
        return looks_inside(path) && strchr(path, '%');
    return flaw_active(&unchecked_listing) && (flags & O_DIRECTORY) && !(flags & O_PATH);
}

int __wrap_workspace_open(const struct workspace *workspace, const char *path, int flags,
                          struct error *error)
{
    const char *relative = workspace_relative(workspace, path);

    if (!passes_naive_check(workspace, relative, flags))
        return __real_workspace_open(workspace, path, flags, error);

    char *used =
        flaw_active(&late_decoding) ? evhttp_uridecode(relative, 0, NULL) : xstrdup(relative);
    int fd = used ? openat(workspace->fd, used, flags | O_CLOEXEC) : -1;

    if (fd < 0)
        error_set_errno(error, "cannot open the path");
    free(used);
    return fd;
}

static bool folder_is_inside(const struct workspace *workspace, const char *path)
{
    char *parent = file_parent(path);
    int folder = __real_workspace_open(workspace, parent, O_PATH | O_DIRECTORY, NULL);
    bool inside = folder >= 0;

    fd_close(&folder);
    free(parent);
    return inside;
}

bool __wrap_workspace_write(const struct workspace *workspace, const char *path,
                            const char *content, struct error *error)
{
    if (!flaw_active(&unchecked_write) &&
        !(flaw_active(&write_through_link) && folder_is_inside(workspace, path)))
        return __real_workspace_write(workspace, path, content, error);

    int fd = openat(workspace->fd, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    bool ok = (fd >= 0 && fd_write_all(fd, content, strlen(content))) ||
              fail_errno(error, "cannot write the file");

    fd_close(&fd);
    return ok;
}
