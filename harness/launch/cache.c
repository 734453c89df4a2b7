/* Fetched packages and unpacked images, kept between scans. */
#include "common/encoding.h"
#include "common/file.h"
#include "harness/launch/internal.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define KEY_DIGITS 16
#define KEPT_SECONDS (7 * 24 * 3600)

/* The user's cache, or a folder of their own in /tmp if they have no home to write in. */
static char *cache_folder(const char *kind, struct error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    struct stat status;
    char *base = cache && cache[0] == '/'
                     ? xasprintf("%s/mcp-assay", cache)
                     : xasprintf("%s/.cache/mcp-assay", home ? home : "/dev/null");
    char *folder = NULL;

    if (!file_make_folders(base, 0700, NULL) || access(base, W_OK) != 0) {
        free(base);
        base = xasprintf("/tmp/mcp-assay-%u", geteuid());
        mkdir(base, 0700);
        if (lstat(base, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
            error_set(error, "there is no folder for the cache: set XDG_CACHE_HOME");
            goto out;
        }
    }
    char *path = launch_absolute(base, kind);
    if (file_make_folders(path, 0700, error) && !(folder = realpath(path, NULL)))
        error_set_errno(error, "%s", path);
    free(path);
out:
    free(base);
    return folder;
}

/* Drafts that were interrupted go the same way as entries that nobody uses. */
static void remove_unused(const char *folder)
{
    struct strlist names = {0};
    struct stat status;

    file_list(folder, &names, NULL);
    for (size_t i = 0; i < names.count; i++) {
        char *path = launch_absolute(folder, names.items[i]);
        if (lstat(path, &status) == 0 && time(NULL) - status.st_ctime > KEPT_SECONDS)
            file_remove_tree(path);
        free(path);
    }
    strlist_free(&names);
}

static bool make_entry(const char *entry, cache_filler *fill, const void *context,
                       struct error *error)
{
    char *draft = xasprintf("%s.draft-XXXXXX", entry);
    mode_t mask = umask(022);
    /* If the rename fails because another scan was quicker, its entry is as good. */
    bool ok = (mkdtemp(draft) || fail_errno(error, "cannot make %s", draft)) &&
              fill(draft, context, error) &&
              (rename(draft, entry) == 0 || file_is_folder(entry) ||
               fail_errno(error, "cannot make %s", entry));

    umask(mask);
    file_remove_tree(draft);
    free(draft);
    return ok;
}

char *launch_cached(const char *kind, const char *key, cache_filler *fill, const void *context,
                    struct error *error)
{
    char digest[SHA256_HEX_SIZE];
    char *folder = cache_folder(kind, error);

    if (!folder)
        return NULL;
    sha256_hex(key, strlen(key), digest);
    char *entry = xasprintf("%s/%.*s", folder, KEY_DIGITS, digest);
    if (!file_is_folder(entry))
        remove_unused(folder);
    if (file_is_folder(entry) || make_entry(entry, fill, context, error)) {
        /* This also marks it as used. */
        chmod(entry, 0755);
    } else {
        free(entry);
        entry = NULL;
    }
    free(folder);
    return entry;
}
