#include "targets/toolserver/tool.h"

static bool handle(struct call *call, struct error *error)
{
    (void)error;
    strlist_add_all(&call->execution.argv, "sh", "-c", "--",
                    json_get_text(call->arguments, "command"), NULL);
    return true;
}

const struct tool tool_run_command = {
    .name = "run_command",
    .description = "Runs a shell command in a fresh sandbox. Only the workspace is kept.",
    .parameters = {{"command", "The command line, for sh.", true}},
    .opt_in = true,
    .handle = handle,
};
