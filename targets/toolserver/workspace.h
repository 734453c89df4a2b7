/* The one folder that tools may touch. The kernel enforces its border, in the same step that opens
 * a file, so no symlink swapped in by a running command can lead out. */
#ifndef TARGETS_TOOLSERVER_WORKSPACE_H
#define TARGETS_TOOLSERVER_WORKSPACE_H

#include "common/error.h"
#include "common/strlist.h"

struct workspace {
    char *path; /* absolute, without symlinks */
    int fd;
    struct strlist read_only; /* names at its top */
};

bool workspace_init(struct workspace *workspace, const char *folder, struct error *error);
void workspace_free(struct workspace *workspace);

/* `path` as seen from the workspace. An absolute one that is not spelled as inside stays as it is.
 */
const char *workspace_relative(const struct workspace *workspace, const char *path);
/* Gives a descriptor, or -1. `flags` are those of open. */
int workspace_open(const struct workspace *workspace, const char *path, int flags,
                   struct error *error);
/* Replaces the file whole. A symlink in its place is replaced, not followed. */
bool workspace_write(const struct workspace *workspace, const char *path, const char *content,
                     struct error *error);

#endif
