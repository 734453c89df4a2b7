/* SARIF 2.1.0, as GitHub code scanning takes it: a rule for each check, and for every result a
 * file to point at and a fingerprint that is the finding's id. */
#include "common/encoding.h"
#include "common/exit_code.h"
#include "common/strlist.h"
#include "common/text.h"
#include "reports/catalogue.h"
#include "reports/format.h"
#include "reports/row.h"

#include <ctype.h>
#include <string.h>

#define NAMES_LISTED 10

/* GitHub turns the score back into the severity. */
static const struct {
    const char *level;
    const char *score;
} ranks[SEVERITY_COUNT] = {
    [SEVERITY_INFO] = {"note", "0.0"},      [SEVERITY_LOW] = {"note", "3.0"},
    [SEVERITY_MEDIUM] = {"warning", "5.5"}, [SEVERITY_HIGH] = {"error", "8.0"},
    [SEVERITY_CRITICAL] = {"error", "9.5"},
};

/* Takes over `text`. In a message, brackets would make a link and braces a placeholder. */
static json_t *message(char *text)
{
    struct buf escaped = BUF_UNBOUNDED;
    char *printable = text_printable_lines(text);

    for (const char *at = printable; *at; at++) {
        if (strchr("[]\\", *at))
            buf_append_char(&escaped, '\\');
        else if (strchr("{}", *at))
            buf_append_char(&escaped, *at);
        buf_append_char(&escaped, *at);
    }

    json_t *object = json_pack("{ss}", "text", buf_text(&escaped));

    buf_free(&escaped);
    free(printable);
    free(text);
    return object;
}

static json_t *tags(const json_t *finding, const struct weakness_class *class)
{
    struct strlist names = {0};
    json_t *array = json_array();

    strlist_add(&names, "security");
    strlist_add_unique(&names, row_text(finding, "class"));
    EACH_ROW (cwe, finding, "cwe") {
        char *tag = xasprintf("external/cwe/%s", json_string_value(cwe));

        for (char *at = tag; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        strlist_add_unique(&names, tag);
        free(tag);
    }
    EACH_ITEM (entry, class ? class->owasp : NULL)
        strlist_addf(&names, "external/owasp/%s", json_string_value(entry));
    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(array, json_string(names.items[i]));
    strlist_free(&names);
    return array;
}

static json_t *rule(const json_t *finding)
{
    const struct weakness_class *class = catalogue_find(row_text(finding, "class"));
    enum severity severity = row_severity(finding);

    return json_pack("{ss so so so s{ss} s{so ss ss}}", "id", row_text(finding, "check"),
                     "shortDescription", message(xstrdup(row_title(finding))), "fullDescription",
                     message(xstrdup(class ? class->summary : row_title(finding))), "help",
                     message(xstrdup(row_text(finding, "remediation"))), "defaultConfiguration",
                     "level", ranks[severity].level, "properties", "tags", tags(finding, class),
                     "security-severity", ranks[severity].score, "precision",
                     row_confirmed(finding) ? "very-high" : "medium");
}

static json_t *uri(const char *path)
{
    char *encoded = percent_encode(text_starts_with(path, "./") ? path + 2 : path);
    char *with_slashes = text_replace(encoded, "%2F", "/");
    json_t *value = json_sprintf("%s%s", *path == '/' ? "file://" : "", with_slashes);

    free(with_slashes);
    free(encoded);
    return value;
}

static json_t *location(const struct summary *summary, const json_t *finding, const char *place)
{
    const char *file = row_text(finding, "file");
    size_t line = row_number(finding, "line");
    json_t *logical =
        *place ? json_pack("[{ss ss}]", "fullyQualifiedName", place, "kind", "function") : NULL;

    if (!*file)
        file = summary->location ? summary->location : "mcp-server";
    return json_pack("{s{s{so} s{sI}} so*}", "physicalLocation", "artifactLocation", "uri",
                     uri(file), "region", "startLine", (json_int_t)(line ? line : 1),
                     "logicalLocations", logical);
}

static json_t *result(const struct summary *summary, const json_t *finding)
{
    const char *id = row_text(finding, "id");
    bool known = row_is(finding, "status", "known");
    char *place = summary_place(summary, finding);
    char *text = xasprintf("%s (%s)%s%s. %s", row_title(finding), row_text(finding, "confidence"),
                           *place ? " in " : "", place, row_effect(finding));
    json_t *object = json_pack(
        "{ss ss so s[o] s{ss ss} s{ss ss ss ss sO}}", "ruleId", row_text(finding, "check"), "level",
        ranks[row_severity(finding)].level, "message", message(text), "locations",
        location(summary, finding, place), "partialFingerprints", "primaryLocationLineHash", id,
        "findingId/v1", id, "properties", "id", id, "target", summary_target(summary, finding),
        "severity", row_text(finding, "severity"), "confidence", row_text(finding, "confidence"),
        "advisories", json_object_get(finding, "advisories"));

    if (*row_text(finding, "status"))
        json_set_text(object, "baselineState", known ? "unchanged" : "new");
    if (known)
        json_object_set_new(object, "suppressions",
                            json_pack("[{ss ss ss}]", "kind", "external", "status", "accepted",
                                      "justification",
                                      row_text(json_object_get(finding, "accepted"), "reason")));
    free(place);
    return object;
}

static void notify(json_t *notifications, const char *level, char *text)
{
    json_array_append_new(notifications,
                          json_pack("{ss so}", "level", level, "message", message(text)));
}

static json_t *invocation(const struct summary *summary)
{
    json_t *notifications = json_array();
    const char *key;
    json_t *gap;

    EACH_ROW (error, summary->document, "errors")
        notify(notifications, "error", xstrdup(row_text(error, "message")));
    EACH_ITEM (reason, json_at(summary->document, "/gate/unmet"))
        notify(notifications, "error", xstrdup(json_string_value(reason)));
    json_object_foreach (summary->gaps, key, gap) {
        char *names = gap_listing(gap, NAMES_LISTED);

        notify(notifications, row_is(gap, "verdict", "skipped") ? "note" : "warning",
               xasprintf("Not tested: %s", names));
        free(names);
    }
    return json_pack("{sb si so}", "executionSuccessful", summary->exit_code != EXIT_UNTESTED,
                     "exitCode", summary->exit_code, "toolExecutionNotifications", notifications);
}

void sarif_write(struct buf *out, const struct summary *summary)
{
    json_t *seen = json_object(), *rules = json_array(), *results = json_array();

    /* Findings come worst first, so a rule takes the severity of its worst. */
    EACH_ROW (finding, summary->document, "findings") {
        if (!json_object_get(seen, row_text(finding, "check")))
            json_array_append_new(rules, rule(finding));
        json_ensure_object(seen, row_text(finding, "check"));
        json_array_append_new(results, result(summary, finding));
    }

    json_t *log =
        json_pack("{ss ss s[{s{s{ss ss so}} s[o] so}]}", "$schema",
                  "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0", "runs",
                  "tool", "driver", "name", "mcp-assay", "semanticVersion", ASSAY_VERSION, "rules",
                  rules, "invocations", invocation(summary), "results", results);

    json_append_to(out, log, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    buf_append_char(out, '\n');
    json_decref(log);
    json_decref(seen);
}
