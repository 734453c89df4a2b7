#include "harness/launch/layers.h"

#include "common/file.h"
#include "common/json.h"
#include "common/text.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

/* The OCI image specification, "Whiteouts". */
#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

struct unpacking {
    struct archive *reader;
    const char *root;
    struct layer_budget *budget;
    json_t *written; /* the paths that this layer has made, which its whiteouts leave alone */
};

static char *place_of(const struct unpacking *unpacking, const char *name)
{
    char *clean = name ? layer_clean_name(name, strlen(name)) : NULL;
    char *place = clean ? xasprintf("%s%s%s", unpacking->root, *clean ? "/" : "", clean) : NULL;
    free(clean);
    return place;
}

static bool has_real_parent(const char *place)
{
    char *parent = file_parent(place);
    char *real = realpath(parent, NULL);
    bool same = text_equal(parent, real);

    free(real);
    free(parent);
    return same;
}

static void apply_whiteout(const struct unpacking *unpacking, const char *place)
{
    const char *name = file_name(place) + strlen(WHITEOUT);
    char *folder = file_parent(place);
    struct strlist names = {0};

    if (text_equal(file_name(place), OPAQUE_WHITEOUT))
        file_list(folder, &names, NULL);
    else if (name[strspn(name, ".")] != '\0')
        strlist_add(&names, name);
    for (size_t i = 0; i < names.count; i++) {
        char *path = xasprintf("%s/%s", folder, names.items[i]);
        if (!json_object_get(unpacking->written, path) && has_real_parent(path))
            file_remove_tree(path);
        free(path);
    }
    strlist_free(&names);
    free(folder);
}

static bool extract(struct unpacking *unpacking, struct archive_entry *entry, const char *place,
                    const char *linked, struct error *error)
{
    const int flags =
        ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_TIME;
    mode_t type = archive_entry_filetype(entry);

    if (!linked && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return true;
    if (type != AE_IFDIR && has_real_parent(place))
        file_remove_tree(place);
    archive_entry_copy_pathname(entry, place);
    if (linked) {
        archive_entry_copy_hardlink(entry, linked);
        archive_entry_set_size(entry, 0);
    }
    archive_entry_set_perm(entry,
                           type == AE_IFDIR || (archive_entry_perm(entry) & 0111) ? 0755 : 0644);
    json_object_set_new_nocheck(unpacking->written, place, json_true());
    return archive_read_extract(unpacking->reader, entry, flags) >= ARCHIVE_OK ||
           fail(error, "cannot unpack %s: %s", place + strlen(unpacking->root),
                archive_error_string(unpacking->reader));
}

static bool apply_entry(struct unpacking *unpacking, struct archive_entry *entry,
                        struct error *error)
{
    struct layer_budget *budget = unpacking->budget;
    char *place = place_of(unpacking, archive_entry_pathname(entry));
    char *linked = place_of(unpacking, archive_entry_hardlink(entry));
    int64_t size = archive_entry_size(entry);
    bool ok = true;

    if (size < 0 || size > budget->bytes || budget->entries == 0)
        ok = fail(error, "it unpacks to more than 16 GiB or two million files");
    else if (!place || (archive_entry_hardlink(entry) && (!linked || !has_real_parent(linked))))
        ok = fail(error, "an entry leads out of the image");
    else if (text_starts_with(file_name(place), WHITEOUT))
        apply_whiteout(unpacking, place);
    else if (strcmp(place, unpacking->root) != 0)
        ok = extract(unpacking, entry, place, linked, error);
    if (ok)
        *budget = (struct layer_budget){budget->bytes - size, budget->entries - 1};
    free(linked);
    free(place);
    return ok;
}

bool layer_apply(const char *path, const char *root, struct layer_budget *budget,
                 struct error *error)
{
    struct unpacking unpacking = {archive_read_new(), root, budget, json_object()};
    struct archive_entry *entry;
    bool ok = true;

    archive_read_support_format_tar(unpacking.reader);
    archive_read_support_format_empty(unpacking.reader);
    archive_read_support_filter_gzip(unpacking.reader);
    archive_read_support_filter_zstd(unpacking.reader);
    int status = archive_read_open_filename(unpacking.reader, path, 64 * KIB);
    /* A warning here is about a name that is not in our locale's character set. */
    while (ok && status >= ARCHIVE_WARN &&
           (status = archive_read_next_header(unpacking.reader, &entry)) != ARCHIVE_EOF &&
           status >= ARCHIVE_WARN)
        ok = apply_entry(&unpacking, entry, error);
    if (ok && status != ARCHIVE_EOF)
        ok = fail(error, "not a whole tar archive: %s", archive_error_string(unpacking.reader));
    archive_read_free(unpacking.reader);
    json_decref(unpacking.written);
    return ok;
}
