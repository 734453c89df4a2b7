#include "targets/toolserver/tool.h"

#include <string.h>

static bool handle(struct call *call, struct error *error)
{
    const char *content = json_get_text(call->arguments, "content");

    if (!workspace_write(&call->config->workspace, json_get_text(call->arguments, "path"), content,
                         error))
        return false;
    buf_printf(&call->text, "Wrote %zu bytes.", strlen(content));
    return true;
}

const struct tool tool_write_file = {
    .name = "write_file",
    .description = "Creates or replaces a text file in the workspace.",
    .parameters = {{"path", "The file's path, relative to the workspace. Its folder must exist.",
                    true},
                   {"content", "The whole new content.", true}},
    .handle = handle,
};
