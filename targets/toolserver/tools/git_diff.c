#include "targets/toolserver/operand.h"
#include "targets/toolserver/tool.h"

static bool handle(struct call *call, struct error *error)
{
    const char *path = json_get_text_or(call->arguments, "path", ".");
    struct strlist *argv = &call->execution.argv;

    /* Not `git diff`, which compares any two files once an operand lies outside the repository. */
    strlist_add_all(argv, "git", "--literal-pathspecs", "diff-index", "--patch", NULL);
    if (!operand_add(argv, "ref", json_get_text_or(call->arguments, "ref", "HEAD"), error))
        return false;
    strlist_add_all(argv, "--", workspace_relative(&call->config->workspace, path), NULL);
    return true;
}

const struct tool tool_git_diff = {
    .name = "git_diff",
    .description = "Shows how the workspace's tracked files differ from a git revision.",
    .parameters = {{"ref", "The revision to compare with. By default HEAD."},
                   {"path", "A file or folder to limit the comparison to."}},
    .read_only = true,
    .handle = handle,
};
