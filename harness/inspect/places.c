#include "harness/inspect/places.h"

#include "common/file.h"
#include "common/text.h"

#include <fnmatch.h>

/* Most of these are the user's own when they lie directly in the home folder. */
static const char *const project_files[] = {
    "*/.mcp.json",          "*/.claude/settings*.json", "*/.cursor/mcp.json",
    "*/.cursor/hooks.json", "*/.vscode/mcp.json",       "*/.vscode/settings.json",
    "*/.vscode/tasks.json", "*.code-workspace",         "*/devcontainer.json",
    "*/.devcontainer.json", "*/.amazonq/*.json",        "*/.codex/config.toml",
    "*/.zed/settings.json", "*/.gemini/settings.json",  "*/.kiro/settings/mcp.json",
    "*/.roo/mcp.json",
};

static const char *const user_files[] = {
    "*/claude_desktop_config.json",
    "*/.claude.json",
    "*/managed-mcp.json",
    "*/mcp.json",
    "*/mcp_config.json",
    "*/User/settings.json",
    "*/amazonq/*.json",
    "*/codex/config.toml",
    "*/zed/settings.json",
};

/* On macOS and Windows a client finds its file in any case. */
static const char *first_match(const char *const *globs, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], path, FNM_CASEFOLD) == 0)
            return globs[i];
    return NULL;
}

static bool lies_in_home(const char *path, const char *glob)
{
    char *home = getenv("HOME") ? realpath(getenv("HOME"), NULL) : NULL;
    char *own = xasprintf("%s%s", home ? home : "", glob + 1);
    bool inside = home && fnmatch(own, path, 0) == 0;

    free(own);
    free(home);
    return inside;
}

enum config_place config_place_of(const char *path)
{
    /* The file or its folder may be a link: the link's name is what a client goes by. */
    char *parent = file_parent(path), *folder = realpath(parent, NULL);
    char *whole = xasprintf("%s/%s", folder ? folder : parent, file_name(path));
    char *as_given = xasprintf("./%s", path);
    const char *glob = first_match(project_files, COUNT_OF(project_files), whole);
    enum config_place place = PLACE_NONE;

    if (!glob)
        glob = first_match(project_files, COUNT_OF(project_files), as_given);
    if (glob && !lies_in_home(whole, glob))
        place = PLACE_PROJECT;
    else if (glob || first_match(user_files, COUNT_OF(user_files), whole))
        place = PLACE_USER;
    free(as_given);
    free(whole);
    free(folder);
    free(parent);
    return place;
}
