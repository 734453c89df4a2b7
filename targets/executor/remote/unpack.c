#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "targets/executor/remote/archive.h"
#include "targets/executor/remote/provider.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_ENTRIES 1000000

struct change {
    char *path;
    mode_t mode; /* 0 removes it */
    struct buf content;
    char *linked; /* the path that it is a hard link to, or NULL */
};

struct changes {
    const json_t *manifest;
    const struct strlist *read_only;
    json_t *kept; /* the paths of the manifest that are still there, as they were */
    struct change *items;
    size_t count;
    size_t room; /* for the content of changed files */
};

/* "workspace/a/b/" gives "a/b", and the top "". NULL for any name that is not so plain. */
static char *path_within(const char *name)
{
    struct strlist parts = {0};
    char *path = NULL;

    strlist_split(&parts, name ? name : "", "/");
    if (parts.count && text_equal(parts.items[0], BOX_WORKSPACE) &&
        !strlist_contains(&parts, "..") && !strlist_contains(&parts, "."))
        path = strlist_join(&(struct strlist){parts.items + 1, parts.count - 1}, "/");
    strlist_free(&parts);
    return path;
}

static bool is_read_only(const struct changes *changes, const char *path)
{
    char *top = xstrndup(path, strcspn(path, "/"));
    bool protected = !*top || strlist_contains(changes->read_only, top);

    free(top);
    return protected;
}

static bool read_entry(struct changes *changes, struct archive *reader, struct archive_entry *entry,
                       struct error *error)
{
    struct change change = {path_within(archive_entry_pathname(entry)), archive_entry_mode(entry),
                            BUF_INIT(4 * ARCHIVE_LIMIT),
                            path_within(archive_entry_hardlink(entry))};
    char *fingerprint = archive_fingerprint(reader, entry, &change.content);
    const char *before = json_get_text(changes->manifest, change.path);
    bool wanted = change.linked
                      ? !is_read_only(changes, change.linked)
                      : S_ISREG(change.mode) || S_ISDIR(change.mode) || S_ISLNK(change.mode);
    bool ok = change.path && fingerprint && (change.linked || !archive_entry_hardlink(entry));

    if (!ok) {
        error_set(error, "an entry is broken, too large, or leads out of the workspace");
    } else if (text_equal(before, fingerprint)) {
        json_object_set_new_nocheck(changes->kept, change.path, json_true());
    } else if (change.content.length > changes->room) {
        ok = fail(error, "the changed files are past the limit fileBytes");
    } else if (wanted && !is_read_only(changes, change.path)) {
        changes->room -= change.content.length;
        /* A file is replaced in one step; whatever else was there is removed first. */
        if (text_starts_with(before ? before : "", "100") && !S_ISDIR(change.mode))
            json_object_set_new_nocheck(changes->kept, change.path, json_true());
        *ARRAY_PUSH(changes->items, changes->count) = change;
        change = (struct change){0};
    }
    free(fingerprint);
    free(change.path);
    free(change.linked);
    buf_free(&change.content);
    return ok;
}

static bool read_changes(struct changes *changes, const struct buf *archive, struct error *error)
{
    struct archive *reader = archive_read_new();
    struct archive_entry *entry;
    size_t count = 0;
    bool ok = true;

    archive_read_support_format_tar(reader);
    archive_read_support_filter_gzip(reader);

    int status = archive_read_open_memory(reader, buf_text(archive), archive->length);

    /* A warning is about a name that is not in our locale's character set. */
    while (ok && (status == ARCHIVE_OK || status == ARCHIVE_WARN)) {
        status = archive_read_next_header(reader, &entry);
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
            ok = (++count <= MAX_ENTRIES &&
                  archive_filter_bytes(reader, 0) <= 16 * (la_int64_t)ARCHIVE_LIMIT)
                     ? read_entry(changes, reader, entry, error)
                     : fail(error, "it unpacks to too much");
    }
    archive_read_free(reader);
    return ok && ((status == ARCHIVE_EOF && count) || fail(error, "it is not a whole archive"));
}

static int open_parent(int top, const char *path)
{
    struct open_how how = {O_PATH | O_DIRECTORY | O_CLOEXEC, 0,
                           RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    char *parent = file_parent(path);
    int fd = (int)syscall(SYS_openat2, top, parent, &how, sizeof(how));

    free(parent);
    return fd;
}

static bool make_draft(int top, int parent, const char *draft, const struct change *change)
{
    if (!change->linked && S_ISLNK(change->mode))
        return symlinkat(buf_text(&change->content), parent, draft) == 0;

    int fd = change->linked ? open_parent(top, change->linked)
                            : openat(parent, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                     change->mode & 0100 ? 0755 : 0644);
    bool ok = fd >= 0 &&
              (change->linked ? linkat(fd, file_name(change->linked), parent, draft, 0) == 0
                              : fd_write_all(fd, change->content.data, change->content.length));

    fd_close(&fd);
    return ok;
}

static bool apply(int top, const struct change *change, struct error *error)
{
    const char *name = file_name(change->path);
    int parent = open_parent(top, change->path);
    char draft[24] = ".assay-";
    bool ok = parent >= 0;

    random_token(draft + strlen(draft), sizeof(draft) - strlen(draft));
    if (ok && S_ISDIR(change->mode) && !change->linked)
        ok = mkdirat(parent, name, 0755) == 0 || errno == EEXIST;
    else if (ok)
        ok = make_draft(top, parent, draft, change) && renameat(parent, draft, parent, name) == 0;
    if (!ok)
        error_set_errno(error, "cannot write %s", change->path);
    unlinkat(parent, draft, 0);
    fd_close(&parent);
    return ok;
}

/* Children go before their folder. One that another call has filled meanwhile stays. */
static void remove_missing(int top, const struct changes *changes)
{
    struct strlist paths = {0};
    const char *path;
    json_t *fingerprint;

    json_object_foreach ((json_t *)changes->manifest, path, fingerprint) {
        if (!json_object_get(changes->kept, path) && !is_read_only(changes, path))
            strlist_add(&paths, path);
    }
    strlist_sort(&paths);
    for (size_t i = paths.count; i-- > 0;) {
        int parent = open_parent(top, paths.items[i]);

        if (unlinkat(parent, file_name(paths.items[i]), 0) != 0)
            unlinkat(parent, file_name(paths.items[i]), AT_REMOVEDIR);
        fd_close(&parent);
    }
    strlist_free(&paths);
}

bool archive_apply_changes(const struct buf *archive, const json_t *manifest, const char *workspace,
                           const struct strlist *read_only, int64_t max_bytes, struct error *error)
{
    struct changes changes = {manifest, read_only, json_object(), .room = (size_t)max_bytes};
    int top = open(workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool ok = (top >= 0 || fail_errno(error, "cannot open %s", workspace)) &&
              read_changes(&changes, archive, error);

    if (ok)
        remove_missing(top, &changes);
    for (size_t i = 0; i < changes.count; i++) {
        ok = ok && apply(top, &changes.items[i], error);
        free(changes.items[i].path);
        free(changes.items[i].linked);
        buf_free(&changes.items[i].content);
    }
    free(changes.items);
    json_decref(changes.kept);
    fd_close(&top);
    return ok;
}
