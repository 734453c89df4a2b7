/* Files and folders. Every error names the path. */
#ifndef COMMON_FILE_H
#define COMMON_FILE_H

#include "common/buf.h"
#include "common/error.h"
#include "common/strlist.h"

#include <sys/types.h>

/* Appends the file's bytes. A file past the buffer's limit is an error. */
bool file_read(const char *path, struct buf *out, struct error *error);
/* Appends text as UTF-8 with LF line ends, from UTF-8 or UTF-16, with or without a BOM. */
bool text_decode(const char *bytes, size_t length, struct buf *out, struct error *error);
bool file_read_text(const char *path, struct buf *out, struct error *error);

/* Whole or not at all: a reader sees the old content or the new, even after a crash. */
bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *error);
/* A plain write, for scratch files and kernel interfaces. */
bool file_write(const char *path, const char *text, mode_t mode, struct error *error);
bool fd_write_all(int fd, const void *bytes, size_t length);
/* Closes a descriptor unless it is -1, and sets it to -1. */
void fd_close(int *fd);

bool file_exists(const char *path);
bool file_is_folder(const char *path);
/* Adds the names in a folder, without "." and "..", and sorts the list. */
bool file_list(const char *folder, struct strlist *names, struct error *error);
bool file_make_folders(const char *path, mode_t mode, struct error *error);
/* A new private folder under TMPDIR, or NULL. */
char *file_temp_folder(const char *prefix, struct error *error);
/* Follows no symlink, and removes folders that have lost their permissions too. */
bool file_remove_tree(const char *path);
NEVER_NULL char *file_parent(const char *path);
const char *file_name(const char *path);
/* Whether `path` is `folder` or lies below it, by their text alone. */
bool file_is_within(const char *path, const char *folder);

#endif
