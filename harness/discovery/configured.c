#include "harness/discovery/configured.h"

#include "common/file.h"
#include "common/text.h"
#include "harness/inspect/inspection.h"
#include "harness/inspect/places.h"
#include "harness/inspect/workspace.h"
#include "harness/run/jobs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The server gets this for a credential, since no host that would check it is in reach. */
#define STAND_IN_VALUE "placeholder"

/* `rest` is what follows the variable: a path below the project is the server's own code. */
static void append_variable(struct buf *out, const char *name, const char *rest,
                            const char *project)
{
    const char *fallback = strstr(name, ":-");

    if (text_equal(name, "workspaceFolder") || text_starts_with(name, "CLAUDE_PROJECT_DIR"))
        buf_append_text(out, *rest == '/' ? project : "{workspace}");
    else if ((text_equal(name, "userHome") || text_equal(name, "HOME")) && *rest == '/' &&
             getenv("HOME"))
        buf_append_text(out, getenv("HOME"));
    else
        buf_append_text(out, fallback ? fallback + 2 : STAND_IN_VALUE);
}

static char *expand(const char *text, const char *project)
{
    struct buf out = BUF_UNBOUNDED;

    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
         text = end + 1) {
        char *name = xstrndup(start + 2, (size_t)(end - start - 2));

        buf_append(&out, text, (size_t)(start - text));
        append_variable(&out, name, end + 1, project);
        free(name);
    }
    buf_append_text(&out, text);
    return buf_take(&out);
}

static struct report *scan_server(const struct config_server *server,
                                  const struct scan_options *shared, const char *project)
{
    struct scan_options options = *shared;
    struct strlist command = {0}, env = {0};
    const char *name;
    json_t *value;

    for (size_t i = 0; i < server->argv.count; i++)
        strlist_add_owned(&command, expand(server->argv.items[i], project));
    json_object_foreach ((json_t *)server->env, name, value) {
        char *text =
            json_is_string(value) ? expand(json_string_value(value), project) : json_compact(value);

        strlist_addf(&env, "%s=%s", name, text);
        free(text);
    }
    strlist_extend(&env, shared->launch.env);
    options.name = server->name;
    options.launch = (struct launch_request){command.items, env.items, shared->launch.mounts};

    struct report *report = scan_run(&options);

    strlist_free(&env);
    strlist_free(&command);
    return report;
}

/* A server's report has a result of the collision check for each of its tools. */
static void register_tools(struct inspection *inspection, const char *server,
                           const struct report *report)
{
    const struct check *check = observation_check(inspection->checks, OBSERVE_COLLISIONS);
    struct wording wording = {inspection->poison, inspection->report, .server = server};
    json_t *document = report_to_json(report), *result;
    size_t i;

    json_array_foreach (json_object_get(document, "results"), i, result) {
        const char *tool = json_get_text(result, "tool");

        if (check && tool && text_equal(json_get_text(result, "check"), check->id))
            name_register_add(&inspection->names, &wording, check, &(struct wording_subject){tool});
    }
    json_decref(document);
}

/* A client starts a project's servers at the top of the project. */
static char *project_of(const char *path)
{
    char *parent = config_place_of(path) == PLACE_PROJECT ? file_parent(path) : xstrdup(".");
    char *folder = realpath(parent, NULL);

    if (folder && !text_equal(parent, ".") && file_name(folder)[0] == '.')
        *strrchr(folder, '/') = '\0';
    free(parent);
    return folder ? folder : xstrdup(".");
}

static void scan_servers(struct inspection *inspection, const struct client_config *config,
                         const struct scan_options *shared, const char *path)
{
    char *project = project_of(path);
    int back = open(".", O_PATH | O_CLOEXEC);
    size_t scanned = 0;

    if (chdir(project) != 0)
        report_add_error(inspection->report, "the config's project cannot be entered");
    for (size_t i = 0; i < config->server_count; i++) {
        const struct config_server *server = &config->servers[i];

        if (server->disabled || !server->argv.count) {
            report_add_untested(inspection->report, server->name, NULL,
                                server->disabled ? "the config disables this server"
                                                 : "it is no stdio server: use `scan --target`");
            continue;
        }

        struct report *report = scan_server(server, shared, project);

        register_tools(inspection, server->name, report);
        report_merge(inspection->report, report);
        report_free(report);
        scanned++;
    }
    if (fchdir(back) != 0 || !scanned)
        report_add_error(inspection->report, scanned ? "the working folder is gone"
                                                     : "the config has no stdio server to scan");
    fd_close(&back);
    free(project);
}

/* Whichever classes were chosen, a secret in the config stays out of the report. */
static bool redact_secrets(const struct client_config *config, struct report *report,
                           struct error *error)
{
    struct check_list all = {0};
    bool ok = checks_load(&all, NULL, error);

    for (size_t i = 0; ok && i < all.count; i++)
        if (workspace_is_check(all.items[i]))
            workspace_check_redact(all.items[i], config, report);
    checks_free(&all);
    return ok;
}

struct report *configured_scan(const char *path, const struct scan_options *shared,
                               struct error *error)
{
    struct jsonfile file = {0};
    struct client_config config = {0};
    struct poison *poison = poison_new(NULL, error);
    struct inspection inspection = {shared->checks, poison,
                                    report_new("scan", shared->name ? shared->name : path, NULL)};
    bool ok = poison && inspection_load(&file, path, error);

    client_config_read(&config, file.root);
    ok = ok && (config.recognised || fail(error, "%s: this is no client's config", path)) &&
         redact_secrets(&config, inspection.report, error);
    if (ok) {
        inspection_add_config(&inspection, &file, &config);
        scan_servers(&inspection, &config, shared, path);
    } else {
        report_free(inspection.report);
    }
    name_register_free(&inspection.names);
    client_config_free(&config);
    jsonfile_free(&file);
    poison_free(poison);
    return ok ? inspection.report : NULL;
}
