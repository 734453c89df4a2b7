/* The workspace's way to a remote sandbox and back, as a gzipped tar of the folder "workspace". */
#ifndef TARGETS_EXECUTOR_REMOTE_ARCHIVE_H
#define TARGETS_EXECUTOR_REMOTE_ARCHIVE_H

#include "common/error.h"
#include "common/json.h"
#include "common/strlist.h"

#include <archive.h>
#include <archive_entry.h>

#define ARCHIVE_LIMIT (128 * MIB)

/* Follows no link. `manifest` gets each path with its archive_fingerprint. */
bool archive_pack_workspace(const char *workspace, struct buf *archive, json_t *manifest,
                            struct error *error);
/* An archive of one file. */
bool archive_wrap(const char *name, const struct buf *content, struct buf *archive,
                  struct error *error);

/* Reads the current entry into `content`, and sums up its kind, mode and bytes. NULL on failure. */
char *archive_fingerprint(struct archive *reader, struct archive_entry *entry, struct buf *content);

/*
 * Makes in the workspace the changes that the archive shows against the manifest, so that what
 * other calls changed meanwhile stays. The archive is hostile: nothing is written through a link,
 * outside the workspace or below a read-only name, and nothing at all if it is broken.
 */
bool archive_apply_changes(const struct buf *archive, const json_t *manifest, const char *workspace,
                           const struct strlist *read_only, int64_t max_bytes, struct error *error);

#endif
