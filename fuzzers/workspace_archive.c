/* The archive of the workspace that comes back from a remote sandbox.
 * Parser: targets/executor/remote/unpack.c */
#include "common/file.h"
#include "fuzzers/fuzz.h"
#include "targets/executor/remote/archive.h"

#include <string.h>
#include <sys/stat.h>

static bool is_untouched(const char *folder)
{
    struct strlist names = {0};
    struct buf text = BUF_INIT(KIB);
    struct stat status;
    char *file = xasprintf("%s/kept", folder);
    bool untouched = file_list(folder, &names, NULL) && names.count == 1 &&
                     lstat(file, &status) == 0 && status.st_nlink == 1 &&
                     file_read(file, &text, NULL) && strcmp(buf_text(&text), "kept") == 0;

    free(file);
    buf_free(&text);
    strlist_free(&names);
    return untouched;
}

static char *make_folder(const char *parent, const char *name)
{
    char *folder = xasprintf("%s/%s", parent, name), *file = xasprintf("%s/kept", folder);

    if (!file_make_folders(folder, 0700, NULL) || !file_write(file, "kept", 0600, NULL))
        abort();
    free(file);
    return folder;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *top = file_temp_folder("assay-fuzz", NULL);
    char *outside = make_folder(top, "outside"), *workspace = make_folder(top, "workspace");
    char *protected = make_folder(workspace, ".git");
    struct buf packed = BUF_INIT(MIB), returned = BUF_UNBOUNDED;
    struct strlist read_only = {0};
    json_t *manifest = json_object();

    strlist_add(&read_only, ".git");
    buf_append(&returned, data, size);
    archive_pack_workspace(workspace, &packed, manifest, NULL);
    archive_apply_changes(&returned, manifest, workspace, &read_only, KIB, NULL);
    FUZZ_PROPERTY(is_untouched(outside), 22, "nothing outside the workspace changes");
    FUZZ_PROPERTY(is_untouched(protected), 59, "nothing below a read-only name changes");

    file_remove_tree(top);
    json_decref(manifest);
    strlist_free(&read_only);
    buf_free(&returned);
    buf_free(&packed);
    free(protected);
    free(workspace);
    free(outside);
    free(top);
    return 0;
}
