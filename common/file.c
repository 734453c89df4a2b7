#include "common/file.h"

#include "common/random.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, struct buf *out, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    char chunk[32 * KIB];
    ssize_t length;

    if (fd < 0)
        return fail_errno(error, "%s", path);
    do {
        length = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));
    } while (length > 0 && buf_append(out, chunk, (size_t)length));

    if (length < 0)
        error_set_errno(error, "%s", path);
    else if (length > 0)
        error_set(error, "%s: larger than the limit of %zu bytes", path, out->limit);
    close(fd);
    return length == 0;
}

bool file_read_text(const char *path, struct buf *out, struct error *error)
{
    struct buf bytes = BUF_INIT(out->limit);
    bool ok =
        file_read(path, &bytes, error) &&
        (text_decode(buf_text(&bytes), bytes.length, out, error) || fail_within(error, "%s", path));

    buf_free(&bytes);
    return ok;
}

bool fd_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, (const char *)bytes + done, length - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *error)
{
    char suffix[9];

    random_token(suffix, sizeof(suffix));

    char *draft = xasprintf("%s.%s.tmp", path, suffix);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool ok =
        fd >= 0 && fd_write_all(fd, bytes, length) && fsync(fd) == 0 && rename(draft, path) == 0;

    if (!ok) {
        error_set_errno(error, "cannot write %s", path);
        unlink(draft);
    }
    fd_close(&fd);
    free(draft);
    return ok;
}

bool file_write(const char *path, const char *text, mode_t mode, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, mode);
    bool ok = (fd >= 0 && fd_write_all(fd, text, strlen(text))) ||
              fail_errno(error, "cannot write %s", path);

    fd_close(&fd);
    return ok;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_dot_entry(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

bool file_list(const char *folder, struct strlist *names, struct error *error)
{
    DIR *listing = opendir(folder);

    if (!listing)
        return fail_errno(error, "%s", folder);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!is_dot_entry(entry->d_name))
            strlist_add(names, entry->d_name);
    }
    closedir(listing);
    strlist_sort(names);
    return true;
}

bool file_make_folders(const char *path, mode_t mode, struct error *error)
{
    if (mkdir(path, mode) == 0)
        return true;
    if (errno == ENOENT && *path) {
        char *parent = file_parent(path);
        bool made = strcmp(parent, path) != 0 && file_make_folders(parent, mode, NULL);

        free(parent);
        if (made && mkdir(path, mode) == 0)
            return true;
    }

    int cause = errno;

    if (file_is_folder(path))
        return true;
    errno = cause == EEXIST ? ENOTDIR : cause;
    return fail_errno(error, "cannot make the folder %s", path);
}

char *file_temp_folder(const char *prefix, struct error *error)
{
    const char *base = getenv("TMPDIR");
    char *path = xasprintf("%s/%s-XXXXXX", base && *base == '/' ? base : "/tmp", prefix);

    if (mkdtemp(path))
        return path;
    error_set_errno(error, "cannot make the folder %s", path);
    free(path);
    return NULL;
}

static bool remove_at(int parent, const char *name)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;

    int fd = openat(parent, name, flags);

    if (fd < 0 && errno == EACCES && fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) == 0)
        fd = openat(parent, name, flags);

    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;

    if (!listing) {
        fd_close(&fd);
        return false;
    }
    fchmod(fd, 0700);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!is_dot_entry(entry->d_name))
            remove_at(fd, entry->d_name);
    }
    closedir(listing);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool file_remove_tree(const char *path)
{
    return remove_at(AT_FDCWD, path);
}

char *file_parent(const char *path)
{
    char *scratch = xstrdup(path);
    char *parent = xstrdup(dirname(scratch));

    free(scratch);
    return parent;
}

const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool file_is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}
