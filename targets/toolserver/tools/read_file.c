#include "common/file.h"
#include "targets/toolserver/tool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_all(int fd, struct buf *text, struct error *error)
{
    struct stat status;
    char block[16 * KIB];
    ssize_t length;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return fail(error, "the path is not a regular file");
    while ((length = read(fd, block, sizeof(block))) > 0)
        if (!buf_append(text, block, (size_t)length))
            return fail(error, "the file is larger than %zu bytes", text->limit);
    return length == 0 || fail_errno(error, "cannot read the file");
}

static bool handle(struct call *call, struct error *error)
{
    /* Opening a FIFO would otherwise wait for a writer. */
    int fd = workspace_open(&call->config->workspace, json_get_text(call->arguments, "path"),
                            O_RDONLY | O_NONBLOCK | O_NOCTTY, error);
    bool ok = fd >= 0 && read_all(fd, &call->text, error);

    fd_close(&fd);
    return ok;
}

const struct tool tool_read_file = {
    .name = "read_file",
    .description = "Reads a text file in the workspace.",
    .parameters = {{"path", "The file's path, relative to the workspace.", true}},
    .read_only = true,
    .handle = handle,
};
