#include "targets/toolserver/operand.h"
#include "targets/toolserver/tool.h"

#include <fcntl.h>
#include <unistd.h>

static bool handle(struct call *call, struct error *error)
{
    const struct workspace *workspace = &call->config->workspace;
    const char *directory = json_get_text_or(call->arguments, "directory", ".");
    const char *filter = json_get_text(call->arguments, "filter");
    int fd = workspace_open(workspace, directory, O_PATH | O_DIRECTORY, error);

    if (fd < 0)
        return false;
    close(fd);
    /* The folder only sets where the command starts. What it can reach is the sandbox's matter. */
    call->execution.directory = xstrdup(workspace_relative(workspace, directory));
    strlist_extend(&call->execution.argv, call->config->test_command.items);
    return !filter || operand_add(&call->execution.argv, "filter", filter, error);
}

const struct tool tool_run_tests = {
    .name = "run_tests",
    .description = "Runs the project's tests in a fresh sandbox.",
    .parameters = {{"filter", "The name of a test, to run only that one."},
                   {"directory", "The folder to run them in, relative to the workspace."}},
    .handle = handle,
};
