#include "targets/toolserver/config.h"

#include "common/file.h"
#include "common/text.h"
#include "targets/toolserver/tool.h"

#include <string.h>

static void add_texts(struct strlist *list, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        strlist_add(list, json_string_value(json_array_get(array, i)));
}

static bool choose_tools(struct config *config, const json_t *names, struct error *error)
{
    add_texts(&config->tools, names);
    for (const struct tool *const *tool = tools; !names && *tool; tool++)
        if (!(*tool)->opt_in)
            strlist_add(&config->tools, (*tool)->name);
    for (size_t i = 0; i < config->tools.count; i++)
        if (!tool_find(config->tools.items[i]))
            return jsonfile_fail(&config->file, "/tools", error, "there is no tool \"%s\"",
                                 config->tools.items[i]);
    return true;
}

static bool choose_read_only(struct config *config, const json_t *names, struct error *error)
{
    struct strlist *list = &config->workspace.read_only;

    /* Hooks and settings there would run on the host, at the user's next git command. */
    if (!names)
        strlist_add(list, ".git");
    add_texts(list, names);
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->items[i];

        if (!*name || strchr(name, '/') || text_equal(name, ".") || text_equal(name, ".."))
            return jsonfile_fail(&config->file, "/readOnly", error,
                                 "\"%s\" is not a name at the top of the workspace", name);
    }
    return true;
}

static bool choose_test_command(struct config *config, const json_t *words, struct error *error)
{
    if (!words)
        strlist_add_all(&config->test_command, "make", "test", NULL);
    add_texts(&config->test_command, words);
    return config->test_command.count > 0 ||
           jsonfile_fail(&config->file, "/testCommand", error, "names no program");
}

static bool open_workspace(struct config *config, const char *named, struct error *error)
{
    struct error cause;

    if (!named)
        return jsonfile_fail(&config->file, "", error, "\"workspace\" or --workspace is required");

    char *folder = config_resolve(config, named);
    bool ok = workspace_init(&config->workspace, folder, &cause) ||
              jsonfile_fail(&config->file, "/workspace", error, "%s", cause.text);

    free(folder);
    return ok;
}

bool config_load(struct config *config, const char *path, const char *workspace,
                 struct error *error)
{
    static const char empty[] = "{\"schema\": 1}";
    const char *named_workspace = NULL;
    json_t *tool_names = NULL;
    json_t *read_only = NULL;
    json_t *test_command = NULL;
    const struct field fields[] = {
        {"schema", FIELD_INTEGER},
        {"workspace", FIELD_TEXT, &named_workspace},
        {"tools", FIELD_TEXTS, &tool_names},
        {"readOnly", FIELD_TEXTS, &read_only},
        {"testCommand", FIELD_TEXTS, &test_command},
        {"executor", FIELD_OBJECT},
        {"egress", FIELD_OBJECT},
        {0},
    };

    *config = (struct config){.workspace.fd = -1};
    if (!(path ? jsonfile_load(&config->file, path, error)
               : jsonfile_parse(&config->file, "the defaults", empty, strlen(empty), error)))
        return false;
    return jsonfile_check_version(&config->file, 1, error) &&
           jsonfile_read(&config->file, "", fields, error) &&
           choose_tools(config, tool_names, error) && choose_read_only(config, read_only, error) &&
           choose_test_command(config, test_command, error) &&
           (workspace ? workspace_init(&config->workspace, workspace, error)
                      : open_workspace(config, named_workspace, error)) &&
           egress_configure(config, error);
}

char *config_resolve(const struct config *config, const char *path)
{
    char *folder = file_parent(config->file.name);
    char *resolved = path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", folder, path);

    free(folder);
    return resolved;
}

void config_free(struct config *config)
{
    egress_stop(config->egress.proxy);
    jsonfile_free(&config->file);
    workspace_free(&config->workspace);
    strlist_free(&config->tools);
    strlist_free(&config->test_command);
}
