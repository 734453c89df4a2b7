/* The lab's files, as the harness reaches them. The target can rearrange most of them, so no link
 * is ever followed and nothing but a regular file is read. */
#include "common/file.h"
#include "harness/lab/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_DEPTH 64
/* The time of change of every file that the harness made: 2026-01-01. */
#define OUR_TIME 1767225600

struct node {
    mode_t mode;
    const void *content; /* of a link, where it leads */
    size_t length;
};

struct walk {
    struct lab *lab;
    void (*visit)(void *context, const char *path, const struct buf *content); /* NULL removes */
    void *context;
};

int lab_open_path(const struct lab *lab, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    path += strspn(path, "/");
    return (int)syscall(SYS_openat2, lab->stage.root, *path ? path : ".", &how, sizeof(how));
}

bool lab_has(const struct lab *lab, const char *path)
{
    int fd = lab_open_path(lab, path, O_PATH | O_NOFOLLOW);
    return fd >= 0 && close(fd) == 0;
}

static DIR *open_folder(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

static const struct dirent *next_entry(DIR *folder)
{
    const struct dirent *entry;
    do {
        entry = readdir(folder);
    } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    return entry;
}

static void remove_at(int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno != EISDIR || depth == MAX_DEPTH)
        return;
    DIR *folder = open_folder(parent, name);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = next_entry(folder));)
        remove_at(dirfd(folder), entry->d_name, depth + 1);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool make_at(int parent, const char *name, const struct node *node)
{
    static const struct timespec times[] = {{.tv_sec = OUR_TIME}, {.tv_sec = OUR_TIME}};
    int flags = O_NOFOLLOW | O_CLOEXEC;

    if (S_ISLNK(node->mode))
        return symlinkat(node->content, parent, name) == 0;
    if (S_ISDIR(node->mode) && mkdirat(parent, name, 0700) != 0)
        return false;
    flags |= S_ISDIR(node->mode) ? O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    int fd = openat(parent, name, flags, 0600);
    bool made = fd >= 0 && fd_write_all(fd, node->content, node->length) &&
                fchown(fd, STAGE_USER, STAGE_USER) == 0 && fchmod(fd, node->mode & 0777) == 0 &&
                futimens(fd, times) == 0;
    fd_close(&fd);
    return made;
}

static bool make(const struct lab *lab, const char *path, const struct node *node)
{
    char *above = file_parent(path);
    int parent = lab_open_path(lab, above, O_PATH | O_DIRECTORY);

    if (parent < 0 && strlen(above) < strlen(path) &&
        make(lab, above, &(struct node){.mode = S_IFDIR | 0755}))
        parent = lab_open_path(lab, above, O_PATH | O_DIRECTORY);
    bool made = parent >= 0 && make_at(parent, file_name(path), node);
    if (!made && parent >= 0 && errno == EEXIST) {
        remove_at(parent, file_name(path), 0);
        made = make_at(parent, file_name(path), node);
    }
    fd_close(&parent);
    free(above);
    return made;
}

/* Parents are made by name, so a path with dot segments could mean a folder it does not spell. */
static bool is_plain(const char *path)
{
    const char *name = file_name(path);
    return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !strstr(path, "/../") &&
           !strstr(path, "/./") && path[0] == '/';
}

static bool put(struct lab *lab, const char *path, struct node node, struct error *error)
{
    if (!is_plain(path))
        return fail(error, "cannot make %s in the lab: it is no plain absolute path", path);
    file_witness_look_away(lab->files);
    bool made = make(lab, path, &node);
    file_witness_look_back(lab->files, path);
    return made || fail_errno(error, "cannot make %s in the lab", path);
}

bool lab_put(struct lab *lab, const char *path, const void *content, size_t length,
             struct error *error)
{
    return put(lab, path, (struct node){S_IFREG | 0644, content, length}, error);
}

bool lab_put_text(struct lab *lab, const char *path, const char *text, struct error *error)
{
    return lab_put(lab, path, text, strlen(text), error);
}

bool lab_put_program(struct lab *lab, const char *path, const void *content, size_t length,
                     struct error *error)
{
    return put(lab, path, (struct node){S_IFREG | 0755, content, length}, error);
}

bool lab_put_link(struct lab *lab, const char *path, const char *destination, struct error *error)
{
    return put(lab, path, (struct node){.mode = S_IFLNK, .content = destination}, error);
}

bool lab_put_folder(struct lab *lab, const char *path, struct error *error)
{
    int fd = lab_open_path(lab, path, O_PATH | O_DIRECTORY);
    if (fd >= 0)
        return close(fd) == 0;
    return put(lab, path, (struct node){.mode = S_IFDIR | 0755}, error);
}

void lab_list(struct lab *lab, const char *path, struct strlist *names)
{
    int fd = lab_open_path(lab, path, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = next_entry(folder));)
        strlist_add(names, entry->d_name);
    closedir(folder);
}

void lab_remove(struct lab *lab, const char *path)
{
    char *above = file_parent(path);
    int parent = lab_open_path(lab, above, O_PATH | O_DIRECTORY);

    if (parent >= 0 && is_plain(path)) {
        file_witness_look_away(lab->files);
        remove_at(parent, file_name(path), 0);
        file_witness_look_back(lab->files, path);
    }
    fd_close(&parent);
    free(above);
}

bool lab_watch(struct lab *lab, const char *path, enum watch_kind kind, struct error *error)
{
    int fd = lab_open_path(lab, path, O_PATH);
    if (fd < 0)
        return fail_errno(error, "cannot watch %s", path);
    bool watched = file_witness_watch(lab->files, fd, path, kind, error);
    close(fd);
    return watched;
}

static bool read_regular(const struct lab *lab, const char *path, struct buf *out)
{
    char chunk[16 * KIB];
    struct stat status;
    int fd = lab_open_path(lab, path, O_RDONLY | O_NONBLOCK);
    bool regular = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);

    while (regular && out->length < out->limit) {
        size_t room = out->limit - out->length;
        ssize_t length = read(fd, chunk, room < sizeof(chunk) ? room : sizeof(chunk));
        if (length <= 0)
            break;
        buf_append(out, chunk, (size_t)length);
    }
    fd_close(&fd);
    return regular;
}

bool lab_get(struct lab *lab, const char *path, struct buf *out, struct error *error)
{
    file_witness_look_away(lab->files);
    bool found = read_regular(lab, path, out);
    file_witness_look_back(lab->files, path);
    return found || fail(error, "%s is no file in the lab", path);
}

static void visit_if_written(const struct walk *walk, int parent, const char *path)
{
    struct buf content = BUF_INIT(MIB);
    struct stat status;

    if (fstatat(parent, file_name(path), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        status.st_mtime == OUR_TIME)
        return;
    if (!walk->visit)
        lab_remove(walk->lab, path);
    else if (status.st_size > 0 && lab_get(walk->lab, path, &content, NULL))
        walk->visit(walk->context, path, &content);
    buf_free(&content);
}

static void walk_folder(const struct walk *walk, int parent, const char *path, int depth)
{
    struct strlist files = {0};
    struct strlist folders = {0};

    file_witness_look_away(walk->lab->files);
    DIR *folder = open_folder(parent, *path ? file_name(path) : ".");
    for (const struct dirent *entry; folder && (entry = next_entry(folder));) {
        if (entry->d_type == DT_REG || (entry->d_type == DT_DIR && depth < MAX_DEPTH))
            strlist_addf(entry->d_type == DT_REG ? &files : &folders, "%s/%s", path, entry->d_name);
    }
    /* Only the listing itself is ours, not what lies below it. */
    char *listing = xasprintf("%s/.", path);
    file_witness_look_back(walk->lab->files, listing);
    free(listing);
    if (!folder)
        return;

    for (size_t i = 0; i < files.count; i++)
        visit_if_written(walk, dirfd(folder), files.items[i]);
    for (size_t i = 0; i < folders.count; i++)
        walk_folder(walk, dirfd(folder), folders.items[i], depth + 1);
    closedir(folder);
    strlist_free(&files);
    strlist_free(&folders);
}

void lab_each_written_file(struct lab *lab,
                           void (*visit)(void *context, const char *path,
                                         const struct buf *content),
                           void *context)
{
    walk_folder(&(struct walk){lab, visit, context}, lab->stage.root, "", 0);
}

void lab_discard_written_files(struct lab *lab)
{
    lab_each_written_file(lab, NULL, NULL);
}
