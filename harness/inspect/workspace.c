#include "harness/inspect/workspace.h"

#include "common/pattern.h"
#include "common/text.h"
#include "harness/run/driver.h"

#include <string.h>

#define MAX_QUOTE 200

struct pattern_list {
    struct pattern **items;
    size_t count;
};

struct workspace_rule {
    size_t subject;
    struct pattern_list patterns, unless;
    const char *effect;
    bool project_only;
    enum severity outside_project;
};

static bool compile_all(struct pattern_list *list, struct jsonfile *file, const char *pointer,
                        struct error *error)
{
    json_t *source;
    size_t i;

    json_array_foreach (json_at(file->root, pointer), i, source) {
        struct error cause;
        struct pattern *pattern = pattern_compile(json_string_value(source), 0, &cause);

        if (!pattern)
            return jsonfile_fail(file, pointer, error, "%s", cause.text);
        *ARRAY_PUSH(list->items, list->count) = pattern;
    }
    return true;
}

bool workspace_check_load(struct check *check, struct jsonfile *file, struct error *error)
{
    struct workspace_rule *rule = check->compiled = xcalloc(1, sizeof(*rule));
    const char *outside = json_get_text(file->root, "outside_project");

    while (!text_equal(config_subject_names[rule->subject], json_get_text(file->root, "subject")))
        if (!config_subject_names[++rule->subject])
            return jsonfile_fail(file, "/subject", error,
                                 "must be server, hook, command, package, setting or unknown");
    rule->effect = json_get_text(file->root, "effect");
    rule->project_only = text_equal(outside, "none");
    rule->outside_project = check->severity;
    if (outside && !rule->project_only && !severity_parse(outside, &rule->outside_project))
        return jsonfile_fail(file, "/outside_project", error, "must be a severity or none");
    return compile_all(&rule->patterns, file, "/patterns", error) &&
           compile_all(&rule->unless, file, "/unless", error);
}

static void free_all(struct pattern_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        pattern_free(list->items[i]);
    free(list->items);
}

void workspace_check_unload(void *compiled)
{
    struct workspace_rule *rule = compiled;

    free_all(&rule->patterns);
    free_all(&rule->unless);
    free(rule);
}

static enum pattern_result search_all(const struct pattern_list *list, const char *text,
                                      struct span spans[3])
{
    enum pattern_result outcome = PATTERN_NO_MATCH;

    for (size_t i = 0; i < list->count && outcome != PATTERN_MATCH; i++) {
        enum pattern_result result =
            pattern_search(list->items[i], text, strlen(text), 0, spans, 3);

        outcome = result == PATTERN_NO_MATCH ? outcome : result;
    }
    return outcome;
}

static enum pattern_result match_fact(const struct workspace_rule *rule,
                                      const struct config_fact *fact, struct span spans[3])
{
    if (fact->subject != rule->subject ||
        search_all(&rule->unless, fact->text, spans) == PATTERN_MATCH)
        return PATTERN_NO_MATCH;
    return search_all(&rule->patterns, fact->text, spans);
}

bool workspace_is_check(const struct check *check)
{
    return check->driver->load == workspace_check_load;
}

void workspace_check_redact(const struct check *check, const struct client_config *config,
                            struct report *report)
{
    for (size_t i = 0; i < config->fact_count; i++) {
        const struct config_fact *fact = &config->facts[i];
        struct span spans[3] = {{0}};

        if (match_fact(check->compiled, fact, spans) == PATTERN_MATCH && spans[2].length) {
            char *secret = xstrndup(fact->text + spans[2].start, spans[2].length);

            report_redact(report, secret);
            free(secret);
        }
    }
}

static void report_fact(struct finding finding, const struct workspace_rule *rule,
                        const struct config_fact *fact, struct span quoted, struct report *report)
{
    char *group = xstrndup(fact->text + quoted.start, quoted.length);
    char *quote = text_shorten(group, MAX_QUOTE);
    char *effect = text_replace(rule->effect, "{quote}", quote);

    finding.confidence = CONFIDENCE_SUSPECTED;
    finding.tool = fact->entry;
    finding.parameter = fact->pointer;
    finding.effect = effect;
    finding.evidence = json_object();
    json_set_text(finding.evidence, "quote", *quote ? quote : NULL);
    report_add_finding(report, &finding);
    if (fact->subject == SUBJECT_UNKNOWN)
        report_add_untested(report, fact->entry, fact->pointer, effect);
    json_decref(finding.evidence);
    free(effect);
    free(quote);
    free(group);
}

void workspace_check_run(const struct check *check, const struct client_config *config,
                         struct jsonfile *file, bool in_project, struct report *report)
{
    const struct workspace_rule *rule = check->compiled;
    struct finding finding = check_finding(check);
    bool clean = true;

    finding.file = file->name;
    finding.severity = in_project ? check->severity : rule->outside_project;
    for (size_t i = 0; i < config->fact_count && (in_project || !rule->project_only); i++) {
        const struct config_fact *fact = &config->facts[i];
        struct span spans[3] = {{0}};
        enum pattern_result result = match_fact(rule, fact, spans);

        clean &= result == PATTERN_NO_MATCH;
        if (result == PATTERN_MATCH) {
            finding.line = jsonfile_line(file, fact->pointer);
            report_fact(finding, rule, fact, spans[1], report);
        } else if (result == PATTERN_TOO_COSTLY) {
            report_add_result(report, &(struct result){check->id, fact->entry, fact->pointer,
                                                       VERDICT_INCONCLUSIVE,
                                                       "the value is too costly to match"});
        }
    }
    if (clean)
        report_add_result(report, &(struct result){check->id, .verdict = VERDICT_PASS,
                                                   .reason = "the config was read"});
}
