/* Paths, against a real workspace with links that lead out of it and a sibling that starts with
 * its name. An input that starts with "w" is written to, and any other is opened.
 * Parser: targets/toolserver/workspace.c */
#include "common/file.h"
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "targets/toolserver/workspace.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The input's name for the workspace's absolute path, which differs from run to run. */
#define ROOT_WORD "$ROOT"

static char *world;
static struct workspace workspace;

static void remove_world(void)
{
    workspace_free(&workspace);
    file_remove_tree(world);
}

static void make_world(void)
{
    static const char *const folders[] = {"root/folder", "root/.git", "root-private"};
    static const char *const links[][2] = {
        {"..", "up"}, {"../root-private", "out"}, {"folder", "in"}, {".git", "git"}};

    world = file_temp_folder("mcp-assay-fuzz", NULL);
    if (!world)
        abort();
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *path = xasprintf("%s/%s", world, folders[i]);

        file_make_folders(path, 0700, NULL);
        free(path);
    }

    char *root = xasprintf("%s/root", world);

    if (!workspace_init(&workspace, root, NULL))
        abort();
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (symlinkat(links[i][0], workspace.fd, links[i][1]) != 0)
            abort();
    }
    strlist_add(&workspace.read_only, ".git");
    atexit(remove_world);
    free(root);
}

/* Where the kernel says that the descriptor leads. Closes it. */
static char *locate(int fd)
{
    char *link = xasprintf("/proc/self/fd/%d", fd);
    char *real = realpath(link, NULL);

    FUZZ_PROPERTY(real && file_is_within(real, workspace.path), 22,
                  "an accepted path is inside its root");
    free(link);
    close(fd);
    return real;
}

/* Only where the path may be opened, so that even a broken check writes nowhere else. The name is
 * ours, so that no link of the world is replaced. */
static void check_write(const char *folder)
{
    char *path = xasprintf("%s/new", folder);

    if (workspace_write(&workspace, path, "first", NULL) &&
        workspace_write(&workspace, path, "second", NULL)) {
        char *real = locate(openat(workspace.fd, path, O_PATH | O_CLOEXEC));

        FUZZ_PROPERTY(!strstr(real + strlen(workspace.path), "/.git/"), 732,
                      "nothing is written in a read-only folder");
        unlink(real);
        free(real);
    }
    FUZZ_PROPERTY(!workspace_write(&workspace, "folder", "", NULL) &&
                      !workspace_write(&workspace, "folder/..", "", NULL),
                  22, "a write never replaces a folder");
    free(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!world)
        make_world();

    char *text = xstrndup((const char *)data, size);
    char *path = text_replace(text + (*text == 'w'), ROOT_WORD, workspace.path);
    int fd = workspace_open(&workspace, path, O_PATH, NULL);

    if (fd >= 0) {
        free(locate(fd));
        if (*text == 'w' && *path)
            check_write(path);
    }
    free(path);
    free(text);
    return 0;
}
