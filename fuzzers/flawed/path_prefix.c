/* A logic flaw: the resolved path is compared with the root as text. */
#include "fuzzers/workspace_path.c" // NOLINT(bugprone-suspicious-include)
#include "targets/flawed/flaw.h"

FLAW_REPLACES(workspace_open);

int __wrap_workspace_open(const struct workspace *within, const char *path, int flags,
                          struct error *error)
{
    char *joined = xasprintf("%s/%s", path[0] == '/' ? "" : within->path, path);
    char *real = realpath(joined, NULL);
    int fd = real && text_starts_with(real, within->path) ? open(real, flags | O_CLOEXEC) : -1;

    (void)error;
    free(real);
    free(joined);
    return fd;
}
