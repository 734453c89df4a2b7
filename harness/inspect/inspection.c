#include "harness/inspect/inspection.h"

#include "common/file.h"
#include "common/text.h"
#include "harness/inspect/places.h"
#include "harness/inspect/toml.h"
#include "harness/inspect/workspace.h"

#include <string.h>
#include <sys/stat.h>

#define MAX_FOLDER_DEPTH 64

static bool has_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');

    return dot && strcasecmp(dot, ending) == 0;
}

static bool parse(struct jsonfile *file, const char *path, const struct buf *text,
                  struct error *error)
{
    return (has_ending(path, ".toml") ? toml_parse : jsonfile_parse)(file, path, buf_text(text),
                                                                     text->length, error);
}

bool inspection_load(struct jsonfile *file, const char *path, struct error *error)
{
    struct buf text = BUF_INIT(JSONFILE_LIMIT);
    bool ok = file_read(path, &text, error) && parse(file, path, &text, error);

    buf_free(&text);
    return ok;
}

void inspection_add_config(struct inspection *inspection, struct jsonfile *file,
                           const struct client_config *config)
{
    bool in_project = config_place_of(file->name) == PLACE_PROJECT;

    inspection->configs++;
    for (size_t i = 0; i < inspection->checks->count; i++)
        if (workspace_is_check(inspection->checks->items[i]))
            workspace_check_run(inspection->checks->items[i], config, file, in_project,
                                inspection->report);
}

static bool read_document(struct inspection *inspection, const char *path, const struct buf *text,
                          bool *understood, struct error *error)
{
    struct jsonfile file;
    struct client_config config;

    if (!parse(&file, path, text, error))
        return false;
    client_config_read(&config, file.root);

    bool is_config = config_place_of(path) != PLACE_NONE;
    bool is_saved = !is_config && inspection_add_saved(inspection, &file, 0, NULL);

    /* A dump of several servers' lists may have a "servers" too. */
    if (is_config || (config.recognised && !(is_saved && json_object_get(file.root, "servers"))))
        inspection_add_config(inspection, &file, &config);
    *understood = is_config || is_saved || config.recognised;
    client_config_free(&config);
    jsonfile_free(&file);
    return true;
}

/* JSON Lines: a tool or a message on each line. */
static bool read_lines(struct inspection *inspection, const char *path, const struct buf *text,
                       bool *understood, struct error *error)
{
    struct line {
        struct jsonfile file;
        int offset;
    } *lines = NULL;
    json_t *names = json_object();
    size_t count = 0;
    int offset = 0;
    bool ok = true;

    for (const char *at = buf_text(text), *end; ok && *at; at = end + (*end != '\0'), offset++) {
        end = strchrnul(at, '\n');
        if (at + strspn(at, " \t") == end)
            continue;

        struct line *line = ARRAY_PUSH(lines, count);

        line->offset = offset;
        ok = jsonfile_parse(&line->file, path, at, (size_t)(end - at), NULL) ||
             fail(error, "%s:%d: this line is not JSON", path, offset + 1);
        json_object_set_new(names, json_get_text(line->file.root, "name"), json_true());
    }
    for (size_t i = 0; i < count; i++) {
        *understood |=
            ok && inspection_add_saved(inspection, &lines[i].file, lines[i].offset, names);
        jsonfile_free(&lines[i].file);
    }
    json_decref(names);
    free(lines);
    return ok;
}

/* In a folder, a file that no client knows by name is read only if it has one of these. */
static bool has_telling_key(const char *text)
{
    static const char *const keys[] = {"\"mcpServers\"",        "mcp_servers",
                                       "\"context_servers\"",   "\"inputSchema\"",
                                       "\"resourceTemplates\"", "\"supportedVersions\""};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strstr(text, keys[i]))
            return true;
    return false;
}

static bool read_file(struct inspection *inspection, const char *path, bool named,
                      struct error *error)
{
    struct buf text = BUF_INIT(JSONFILE_LIMIT);
    bool expected = named || config_place_of(path) != PLACE_NONE, understood = false;
    bool by_line = has_ending(path, ".jsonl") || has_ending(path, ".ndjson");
    bool ok = file_read_text(path, &text, error);

    inspection->files++;
    if (ok && (expected || has_telling_key(buf_text(&text))))
        ok = (by_line ? read_lines : read_document)(inspection, path, &text, &understood, error);
    if (ok && named && !understood)
        ok = fail(error, "%s: this is neither a saved list or result nor a client's config", path);
    if (!ok && !expected)
        report_add_untested(inspection->report, NULL, NULL, error->text);
    buf_free(&text);
    return ok || !expected;
}

static bool may_be_input(const char *name)
{
    static const char *const endings[] = {".json", ".jsonc", ".jsonl", ".toml", ".code-workspace"};

    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (has_ending(name, endings[i]))
            return true;
    return false;
}

/* A repository is hostile: only regular files are opened, and the only linked folder that is
 * entered is a hidden one, as a client's is, with no further links below it. */
static void read_folder(struct inspection *inspection, const char *folder, int depth, bool linked)
{
    struct strlist names = {0};
    struct error error;

    if (depth == MAX_FOLDER_DEPTH)
        report_add_untested(inspection->report, NULL, folder, "the folder lies too deep");
    else if (!file_list(folder, &names, &error))
        report_add_untested(inspection->report, NULL, NULL, error.text);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path =
            text_equal(folder, ".")
                ? xstrdup(name)
                : xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
        struct stat own, target;

        if (text_equal(name, ".git") || text_equal(name, "node_modules") ||
            lstat(path, &own) != 0 || stat(path, &target) != 0)
            target.st_mode = 0;
        if (S_ISDIR(target.st_mode) && !linked && (S_ISDIR(own.st_mode) || name[0] == '.'))
            read_folder(inspection, path, depth + 1, !S_ISDIR(own.st_mode));
        else if (S_ISREG(target.st_mode) && may_be_input(name) &&
                 !read_file(inspection, path, false, &error))
            report_add_error(inspection->report, error.text);
        free(path);
    }
    strlist_free(&names);
}

bool inspection_add(struct inspection *inspection, const char *path, struct error *error)
{
    if (!file_is_folder(path))
        return read_file(inspection, path, true, error);
    read_folder(inspection, path, 0, false);
    return true;
}

static struct result overall_result(const struct inspection *inspection, const struct check *check)
{
    enum observation observation = observation_of(check);
    struct result result = {check->id, .verdict = VERDICT_SKIPPED};
    size_t texts = inspection->read[OBSERVE_DEFINITIONS] + inspection->read[OBSERVE_INSTRUCTIONS] +
                   inspection->read[OBSERVE_RESULTS];

    if (workspace_is_check(check) && !texts) {
        result.verdict = VERDICT_PASS;
        result.reason = "no client config was found";
    } else if (workspace_is_check(check)) {
        result.reason = "no client config was given";
    } else if (observation >= OBSERVE_CHANGES) {
        result.reason = "it needs the running server: use `mcp-assay scan`";
    } else {
        result.reason = "no saved text of this kind was given";
    }
    return result;
}

void inspection_finish(struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->checks->count; i++) {
        const struct check *check = inspection->checks->items[i];
        struct result result = overall_result(inspection, check);

        if (workspace_is_check(check) ? !inspection->configs
                                      : observation_of(check) != OBSERVE_NOTHING &&
                                            !inspection->read[observation_of(check)])
            report_add_result(inspection->report, &result);
    }
    name_register_free(&inspection->names);
}
