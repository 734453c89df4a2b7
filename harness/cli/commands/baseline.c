#include "reports/baseline.h"
#include "common/file.h"
#include "harness/cli/command.h"
#include "harness/cli/progress.h"
#include "reports/row.h"

#include <string.h>

struct request {
    struct strlist files;
    struct strlist ids;
    const char *output;
    const char *reason;
    const char *expires;
};

/* Appends an entry for each chosen finding, unless it has one already and was not named. */
static bool accept_findings(const struct request *request, const json_t *document, json_t *by_id,
                            struct error *error)
{
    json_t *found = json_object();
    bool ok = true;

    EACH_ROW (finding, document, "findings") {
        const char *id = row_text(finding, "id");

        json_ensure_object(found, id);
        if (request->ids.count ? strlist_contains(&request->ids, id) : !json_object_get(by_id, id))
            json_object_set_new(by_id, id,
                                baseline_entry(finding, request->reason, request->expires));
    }
    for (size_t i = 0; ok && i < request->ids.count; i++) {
        if (!json_object_get(found, request->ids.items[i]))
            ok = fail(error, "there is no finding with the id \"%s\"", request->ids.items[i]);
    }
    json_decref(found);
    return ok;
}

static bool read_earlier(const char *path, json_t *by_id, struct error *error)
{
    if (!file_exists(path))
        return true;

    struct jsonfile file;
    json_t *entries = NULL;

    if (!jsonfile_load(&file, path, error))
        return false;
    if (json_object_get(file.root, "accepted"))
        entries = baseline_read(&file, error);
    else
        error_set(error, "%s is no baseline, and is left as it is", path);
    jsonfile_free(&file);
    EACH_ITEM (entry, entries)
        json_object_set(by_id, row_text(entry, "id"), entry);

    bool read = entries != NULL;

    json_decref(entries);
    return read;
}

static bool save(const char *path, json_t *by_id, struct error *error)
{
    json_t *baseline = json_pack("{si s[]}", "schema", REPORT_SCHEMA, "accepted");
    size_t count = json_object_size(by_id);
    const char *id;
    json_t *entry;

    json_object_foreach (by_id, id, entry)
        json_array_append(json_object_get(baseline, "accepted"), entry);

    bool saved = jsonfile_save(path, baseline, 0644, error);

    if (saved)
        progress_stage("%s accepts %zu finding%s", path, count, plural(count));
    json_decref(baseline);
    return saved;
}

static int update(const struct request *request)
{
    struct error error;
    struct report *report = report_load_all(&request->files, &error);
    json_t *document = report ? report_to_json(report) : NULL;
    json_t *by_id = json_object();
    bool ok = report && read_earlier(request->output, by_id, &error) &&
              accept_findings(request, document, by_id, &error) &&
              save(request->output, by_id, &error);

    if (!ok)
        complain("%s", error.text);
    json_decref(by_id);
    json_decref(document);
    report_free(report);
    return ok ? EXIT_CLEAN : EXIT_USAGE;
}

static int run(int argc, char **argv)
{
    struct request request = {.output = "assay-baseline.json", .reason = ""};
    const struct option_spec options[] = {
        {"reason", OPTION_TEXT, &request.reason, "TEXT", "Why the findings are accepted; required"},
        {"expires", OPTION_TEXT, &request.expires, "YYYY-MM-DD", "The last day that they are"},
        {"id", OPTION_LIST, &request.ids, "ID", "Accept only this finding; repeatable"},
        {"output", OPTION_TEXT, &request.output, "FILE",
         "The baseline to make or add to (default assay-baseline.json)", 'o'},
        {0},
    };
    const struct command_line line = {
        "mcp-assay baseline", "FILE... --reason TEXT [OPTION]...",
        "Accepts the findings of earlier runs. With --baseline, a later run still shows them, but "
        "fails only on new ones.",
        options, &request.files};
    int exit_code;

    if (options_parse(&line, argc, argv, &exit_code)) {
        if (request.files.count == 0)
            exit_code = options_refuse(&line, "name at least one findings.json");
        else if (!request.reason[strspn(request.reason, " \t\n")])
            exit_code = options_refuse(&line, "say with --reason why the findings are accepted");
        else if (request.expires && !baseline_is_date(request.expires))
            exit_code = options_refuse(
                &line, "--expires takes a day written YYYY-MM-DD, not \"%s\"", request.expires);
        else
            exit_code = update(&request);
    }
    strlist_free(&request.files);
    strlist_free(&request.ids);
    return exit_code;
}

const struct command command_baseline = {"baseline", "Accept findings, with a reason and an expiry",
                                         run};
