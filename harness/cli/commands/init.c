/* mcp-assay init: writes a first target file. No tool is called. */
#include "common/file.h"
#include "common/jsonfile.h"
#include "common/text.h"
#include "harness/cli/command.h"
#include "harness/cli/progress.h"
#include "harness/deploy/credential.h"
#include "harness/run/errand.h"
#include "harness/run/jobs.h"
#include "reports/row.h"

#include <ctype.h>
#include <string.h>

struct request {
    const char *output, *url, *ca;
    struct strlist urls, headers, env, mounts;
    char **command;
    bool force;
    json_t *document;
};

static json_t *list_to_json(char *const *texts)
{
    json_t *array = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(array, json_text(*texts));
    return array;
}

/* Adds each "NAME: value" or "NAME=value" to an object under `key`. */
static void add_settings(json_t *document, const char *key, const struct strlist *settings,
                         const char *separator)
{
    for (size_t i = 0; i < settings->count; i++) {
        char *name = xstrndup(settings->items[i], strcspn(settings->items[i], separator));
        const char *rest = settings->items[i] + strlen(name);
        char *value = *rest ? xstrdup(rest + 1 + strspn(rest + 1, " ")) : xasprintf("${%s}", name);
        json_set_text(json_ensure_object(document, key), name, value);
        free(value);
        free(name);
    }
}

static json_t *draft(const struct request *request)
{
    json_t *document = json_pack("{s:i}", "schema", 1);

    json_set_text(document, "url", request->url);
    if (request->command)
        json_object_set_new(document, "command", list_to_json(request->command));
    if (request->mounts.count > 0)
        json_object_set_new(document, "mounts", list_to_json(request->mounts.items));
    add_settings(document, "headers", &request->headers, ":");
    add_settings(document, "env", &request->env, "=");
    if (request->ca) {
        char *path = realpath(request->ca, NULL);
        json_set_text(json_ensure_object(document, "tls"), "ca", path ? path : request->ca);
        free(path);
    }
    return document;
}

/* A credential that was typed out is not written down: the file names a variable in its place. */
static void hide_credentials(json_t *settings, bool are_headers)
{
    const char *name;
    json_t *value;

    json_object_foreach (settings, name, value) {
        const char *text = json_string_value(value);
        if (!credential_is_header(name) || strchr(text, '{'))
            continue;
        bool is_bearer = text_starts_with(text, "Bearer ");
        char *variable = xasprintf("%s%s", are_headers ? "MCP_" : "", is_bearer ? "TOKEN" : name);
        for (char *at = variable; are_headers && *at; at++)
            *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
        char *reference = xasprintf("%s${%s}", is_bearer ? "Bearer " : "", variable);
        json_string_set(value, reference);
        progress_print("The value of %s is not in the file: set %s before a scan.", name, variable);
        free(reference);
        free(variable);
    }
}

/* A name is the target's word, and ${NAME} in the file would be filled from the environment. */
static void list_tools(const struct scan *scan, json_t *document)
{
    json_t *chosen = json_array();

    EACH_ITEM (tool, scan->lists[LIST_TOOLS].items) {
        const char *name = json_get_text_or(tool, "name", "");
        bool read_only =
            json_is_true(json_at(tool, "/annotations/readOnlyHint")) && !strstr(name, "${");
        if (read_only)
            json_array_append_new(chosen, json_text(name));
        progress_print("  %-8s  %s", read_only ? "listed" : "left out", name);
    }
    json_set_text(document, "$comment",
                  "Only these tools are called. Each says that it is read-only: confirm that.");
    json_object_set_new(document, "tools", chosen);
    progress_print(json_array_size(chosen) > 0
                       ? "That a tool is read-only is only the server's word: confirm each one."
                       : "No tool says that it is read-only, so none is listed.");
    progress_print("Add any other that is safe to call to \"tools\".");
}

static void write_file(struct scan *scan)
{
    const struct request *request = scan->options->context;
    struct error error;

    if (scan->deployment)
        list_tools(scan, request->document);
    hide_credentials(json_object_get(request->document, "headers"), true);
    hide_credentials(json_object_get(request->document, "env"), false);
    if (!jsonfile_save(request->output, request->document, 0644, &error)) {
        scan_fail(scan, "%s", error.text);
        return;
    }
    char *word = text_shell_word(request->output);
    progress_print("Wrote %s. Next: mcp-assay scan --target %s --dry-run", request->output, word);
    free(word);
}

static int connect_and_write(struct request *request)
{
    struct scan_options options = {.errand = write_file, .context = request};
    struct error error;
    int code = EXIT_USAGE;

    request->document = draft(request);
    char *text = json_compact(request->document);
    struct deployment *file = deployment_parse("the options", text, strlen(text), &error);
    if (file) {
        scan_apply_target_file(file, &options);
        code = errand_run(&options);
    } else {
        complain("%s", error.text);
    }
    deployment_free(file);
    json_decref(request->document);
    free(text);
    return code;
}

static int check_and_run(struct request *request, const struct command_line *line)
{
    if (request->command && !*request->command)
        request->command = NULL;
    if (request->urls.count > 1)
        return options_refuse(line, "give one URL");
    request->url = request->urls.count ? request->urls.items[0] : NULL;
    if (!request->url && !request->command)
        return options_refuse(line, "give the server's URL, or its command after \"--\"");
    for (size_t i = 0; i < request->headers.count; i++) {
        if (!strchr(request->headers.items[i], ':'))
            return options_refuse(line, "--header takes the form \"Name: value\"");
    }
    if (!request->force && file_exists(request->output))
        return options_refuse(line, "%s exists already; --force replaces it", request->output);
    return connect_and_write(request);
}

static int run(int argc, char **argv)
{
    struct request request = {.output = "assay-target.json"};
    const struct option_spec options[] = {
        {"url", OPTION_LIST, &request.urls, "URL", "The same as giving the URL alone"},
        {"header", OPTION_LIST, &request.headers, "'NAME: VALUE'",
         "Send it with each request; ${NAME} comes from the environment; repeatable"},
        {"ca", OPTION_TEXT, &request.ca, "FILE", "The CA of the server's certificate"},
        {"env", OPTION_LIST, &request.env, "NAME[=VALUE]",
         "A variable for the command; repeatable"},
        {"mount", OPTION_LIST, &request.mounts, "DIR", "A folder for the command; repeatable"},
        {"output", OPTION_TEXT, &request.output, "FILE", "Default: assay-target.json", 'o'},
        {"force", OPTION_FLAG, &request.force, NULL, "Replace the file if it exists"},
        {0},
    };
    const struct command_line line = {
        "mcp-assay init",
        "[OPTION]... URL\n[OPTION]... -- COMMAND...",
        "Connects to a server and writes a first file for `scan --target`, listing the tools that\n"
        "say they are read-only for you to confirm. It calls no tool.\n\n"
        "  mcp-assay init https://staging.example/mcp --header 'Authorization: Bearer ${TOKEN}'",
        options,
        &request.urls,
        &request.command};
    int code;

    if (options_parse(&line, argc, argv, &code))
        code = check_and_run(&request, &line);
    strlist_free(&request.urls);
    strlist_free(&request.headers);
    strlist_free(&request.env);
    strlist_free(&request.mounts);
    return code;
}

const struct command command_init = {"init", "Write a first target file", run};
