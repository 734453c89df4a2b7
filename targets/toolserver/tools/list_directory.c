#include "targets/toolserver/tool.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool list(DIR *folder, struct buf *text, struct error *error)
{
    struct strlist names = {0};
    const struct dirent *entry;
    size_t size = 0;

    while (size <= text->limit && (entry = readdir(folder))) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        strlist_addf(&names, "%s%s\n", entry->d_name, entry->d_type == DT_DIR ? "/" : "");
        size += strlen(names.items[names.count - 1]);
    }
    strlist_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        buf_append_text(text, names.items[i]);
    strlist_free(&names);
    return !text->overflowed || fail(error, "the listing is larger than %zu bytes", text->limit);
}

static bool handle(struct call *call, struct error *error)
{
    const char *path = json_get_text_or(call->arguments, "path", ".");
    int fd = workspace_open(&call->config->workspace, path, O_RDONLY | O_DIRECTORY, error);

    if (fd < 0)
        return false;

    DIR *folder = fdopendir(fd);

    if (!folder) {
        close(fd);
        return fail_errno(error, "cannot list the folder");
    }

    bool ok = list(folder, &call->text, error);

    closedir(folder);
    return ok;
}

const struct tool tool_list_directory = {
    .name = "list_directory",
    .description = "Lists a folder of the workspace, a name a line. Folders end with a slash.",
    .parameters = {{"path", "The folder's path, relative to the workspace. By default its top."}},
    .read_only = true,
    .handle = handle,
};
