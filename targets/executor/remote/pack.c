#include "common/encoding.h"
#include "targets/executor/remote/archive.h"
#include "targets/executor/remote/provider.h"

#include <string.h>

#define MAX_FILE (4 * ARCHIVE_LIMIT)

char *archive_fingerprint(struct archive *reader, struct archive_entry *entry, struct buf *content)
{
    mode_t type = archive_entry_filetype(entry);
    char chunk[16 * KIB], digest[SHA256_HEX_SIZE];
    la_ssize_t length = 0;

    buf_reset(content);
    if (type == AE_IFLNK && archive_entry_symlink(entry))
        buf_append_text(content, archive_entry_symlink(entry));
    while (type == AE_IFREG && !content->overflowed &&
           (length = archive_read_data(reader, chunk, sizeof(chunk))) > 0)
        buf_append(content, chunk, (size_t)length);
    if (length < 0 || content->overflowed)
        return NULL;
    sha256_hex(buf_text(content), content->length, digest);
    return xasprintf("%o %s", type | (type == AE_IFREG ? archive_entry_perm(entry) & 0100 : 0),
                     digest);
}

static la_ssize_t append_block(struct archive *writer, void *archive, const void *bytes,
                               size_t length)
{
    (void)writer;
    return buf_append(archive, bytes, length) ? (la_ssize_t)length : -1;
}

static struct archive *open_writer(struct buf *archive)
{
    struct archive *writer = archive_write_new();

    archive_write_set_format_gnutar(writer);
    archive_write_add_filter_gzip(writer);
    archive_write_set_options(writer, "gzip:compression-level=1");
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open(writer, archive, NULL, append_block, NULL);
    return writer;
}

static bool write_entry(struct archive *writer, struct archive_entry *entry,
                        const struct buf *content)
{
    size_t size = archive_entry_filetype(entry) == AE_IFREG ? content->length : 0;

    archive_entry_set_size(entry, (la_int64_t)size);
    return archive_write_header(writer, entry) >= ARCHIVE_WARN &&
           archive_write_data(writer, buf_text(content), size) >= 0;
}

static bool close_writer(struct archive *writer, const struct buf *archive, struct error *error)
{
    bool closed = archive_write_close(writer) == ARCHIVE_OK;

    archive_write_free(writer);
    return (closed && !archive->overflowed) ||
           fail(error, "the workspace packs to more than %zu MiB", archive->limit / MIB);
}

static bool pack_entry(struct archive *reader, struct archive *writer, struct archive_entry *entry,
                       size_t top_length, json_t *manifest, struct error *error)
{
    mode_t type = archive_entry_filetype(entry);

    if (type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return true;

    struct buf content = BUF_INIT(MAX_FILE);
    char *name = xasprintf(BOX_WORKSPACE "%s", archive_entry_pathname(entry) + top_length);
    char *fingerprint = archive_fingerprint(reader, entry, &content);

    archive_entry_copy_pathname(entry, name);

    bool ok = (fingerprint && write_entry(writer, entry, &content)) ||
              fail(error, "cannot pack %s", name);

    if (ok && strchr(name, '/'))
        json_object_set_new_nocheck(manifest, strchr(name, '/') + 1, json_string(fingerprint));
    free(fingerprint);
    free(name);
    buf_free(&content);
    return ok;
}

bool archive_pack_workspace(const char *workspace, struct buf *archive, json_t *manifest,
                            struct error *error)
{
    struct archive *reader = archive_read_disk_new(), *writer = open_writer(archive);
    struct archive_entry *entry;
    bool ok = true;

    archive_read_disk_set_symlink_physical(reader);
    archive_read_disk_set_behavior(reader, ARCHIVE_READDISK_NO_XATTR | ARCHIVE_READDISK_NO_ACL |
                                               ARCHIVE_READDISK_NO_FFLAGS);

    int status = archive_read_disk_open(reader, workspace);

    while (ok && status == ARCHIVE_OK &&
           (status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK) {
        archive_read_disk_descend(reader);
        ok = pack_entry(reader, writer, entry, strlen(workspace), manifest, error);
    }
    if (ok && status != ARCHIVE_EOF)
        ok = fail(error, "cannot read the workspace: %s", archive_error_string(reader));
    archive_read_free(reader);
    return close_writer(writer, archive, error) && ok;
}

bool archive_wrap(const char *name, const struct buf *content, struct buf *archive,
                  struct error *error)
{
    struct archive *writer = open_writer(archive);
    struct archive_entry *entry = archive_entry_new();

    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);

    bool ok = write_entry(writer, entry, content);

    archive_entry_free(entry);
    return close_writer(writer, archive, error) && ok;
}
