#include "common/text.h"
#include "reports/catalogue.h"
#include "reports/emit.h"
#include "reports/page/sections.h"
#include "reports/row.h"

#include <string.h>

enum {
    OPEN_AT_FIRST = 3,
    ADVISORIES_IN_FULL = 3,
    ONE_LINE_OF_JSON = 72,
};

/* Evidence that comes first, in this order. One with no heading is shown elsewhere, or not. */
static const struct {
    const char *key;
    const char *heading;
} placed_evidence[] = {
    {"effect", NULL},           {"replay", NULL},         {"quote", "Quoted text"},
    {"request", "Request"},     {"response", "Response"}, {"stack", "Stack"},
    {"reproduce", "Reproduce"},
};

static bool is_placed(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(placed_evidence); i++) {
        if (strcmp(key, placed_evidence[i].key) == 0)
            return true;
    }
    return false;
}

static void write_value(struct buf *out, const char *heading, const json_t *value, bool as_lines)
{
    struct buf text = BUF_UNBOUNDED;

    if (json_is_string(value)) {
        buf_append_text(&text, json_string_value(value));
    } else if (as_lines && json_is_string(json_array_get(value, 0))) {
        EACH_ITEM (line, value)
            buf_printf(&text, "%s\n", json_is_string(line) ? json_string_value(line) : "");
    } else if (json_append_to(&text, value, 0) && text.length > ONE_LINE_OF_JSON) {
        buf_reset(&text);
        json_append_to(&text, value, JSON_INDENT(2));
    }
    if (text.length > 0)
        emit_markup(out, "<h4>%s</h4><pre>%s</pre>\n", heading, buf_text(&text));
    buf_free(&text);
}

static void write_evidence(struct buf *out, const json_t *finding)
{
    json_t *evidence = json_object_get(finding, "evidence");
    const char *key;
    json_t *value;

    for (size_t i = 0; i < COUNT_OF(placed_evidence); i++) {
        value = json_object_get(evidence, placed_evidence[i].key);
        if (value && placed_evidence[i].heading)
            write_value(out, placed_evidence[i].heading, value, true);
    }
    json_object_foreach (evidence, key, value) {
        char *heading = text_replace(key, "_", " ");

        if (!is_placed(key))
            write_value(out, heading, value, false);
        free(heading);
    }
    if (json_object_get(evidence, "replay") && !json_object_get(evidence, "reproduce")) {
        char *id = text_shell_word(row_text(finding, "id"));

        emit_markup(out, "<h4>Reproduce</h4><pre>mcp-assay replay findings.json %s</pre>\n", id);
        free(id);
    }
}

static bool is_id(const char *id, const char *prefix)
{
    return text_starts_with(id, prefix) &&
           !id[strlen(prefix) +
               strspn(id + strlen(prefix), "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

/* Only an id of a known form becomes a link. */
static void write_reference(struct buf *out, const char *id)
{
    if (is_id(id, "CWE-"))
        emit_markup(out, "<a href=\"https://cwe.mitre.org/data/definitions/%s.html\">%s</a>",
                    id + strlen("CWE-"), id);
    else if (is_id(id, "CVE-"))
        emit_markup(out, "<a href=\"https://www.cve.org/CVERecord?id=%s\">%s</a>", id, id);
    else if (is_id(id, "GHSA-"))
        emit_markup(out, "<a href=\"https://github.com/advisories/%s\">%s</a>", id, id);
    else
        emit_markup(out, "%s", id);
}

/* Those that the finding names come first, with their causes; the rest of the class by id. */
static void write_advisories(struct buf *out, const json_t *finding, const json_t *of_class)
{
    const json_t *named = json_object_get(finding, "advisories");
    json_t *others = json_object();
    size_t in_full = 0;
    const char *id;
    json_t *unused;

    if (json_array_size(named) + json_array_size(of_class) > 0)
        buf_append_text(out, "<h4>Published flaws of this kind</h4>");
    buf_append_text(out, "<ul>");
    EACH_ITEM (name, named)
        json_ensure_object(others, json_string_value(name));
    EACH_ITEM (advisory, of_class) {
        id = row_text(advisory, "id");
        json_ensure_object(others, id);
        if (in_full < ADVISORIES_IN_FULL && json_array_has_text(named, id)) {
            buf_append_text(out, "<li>");
            write_reference(out, id);
            emit_markup(out, " in %s<span>%s</span></li>", row_text(advisory, "product"),
                        row_text(advisory, "cause"));
            json_object_del(others, id);
            in_full++;
        }
    }
    buf_append_text(out, "</ul><p class=\"ids\">");
    json_object_foreach (others, id, unused) {
        write_reference(out, id);
        buf_append_char(out, ' ');
    }
    buf_append_text(out, "</p>\n");
    json_decref(others);
}

static void write_classification(struct buf *out, const json_t *finding)
{
    const struct weakness_class *class = catalogue_find(row_text(finding, "class"));

    emit_markup(out, "<aside><h4>%s</h4><p>%s</p><p class=\"ids\">",
                class ? class->title : row_text(finding, "class"), class ? class->summary : "");
    EACH_ROW (cwe, finding, "cwe") {
        write_reference(out, json_string_value(cwe));
        buf_append_char(out, ' ');
    }
    EACH_ITEM (entry, class ? class->owasp : NULL)
        emit_markup(out, "<abbr title=\"%s\">OWASP %s</abbr> ",
                    catalogue_owasp_title(json_string_value(entry)), json_string_value(entry));
    buf_append_text(out, "</p>");
    write_advisories(out, finding, class ? class->advisories : NULL);
    buf_append_text(out, "<h4>Found by</h4><p class=\"id\">");
    EACH_ROW (check, finding, "checks")
        emit_markup(out, "<code>%s</code><br>", json_string_value(check));
    emit_markup(out, "id <code>%s</code></p></aside>\n", row_text(finding, "id"));
}

static void write_acceptance(struct buf *out, const json_t *finding)
{
    const json_t *accepted = json_object_get(finding, "accepted");
    const char *expires = row_text(accepted, "expires");

    if (accepted)
        emit_markup(out, "<h4>%s%s%s</h4><p>%s</p>\n",
                    row_is(finding, "status", "known") ? "Accepted" : "Was accepted",
                    *expires ? " until " : "", expires, row_text(accepted, "reason"));
}

static void write_finding(struct buf *out, const struct summary *summary, const json_t *finding,
                          bool open)
{
    const char *severity = row_text(finding, "severity");
    const char *confidence = row_text(finding, "confidence");
    const char *status = row_text(finding, "status");
    char *place = summary_place(summary, finding);

    emit_markup(out,
                "<details class=\"card finding %s\" id=\"finding-%s\" data-severity=\"%s\" "
                "data-class=\"%s\" data-confidence=\"%s\" data-status=\"%s\" data-target=\"%s\"%s>"
                "<summary><span class=\"badge\">%s</span> <span class=\"name\"><b>%s</b> "
                "<span class=\"where\">%s%s<code>%s</code></span></span> ",
                severity, row_text(finding, "id"), severity, row_text(finding, "class"), confidence,
                status, row_text(finding, "target"), open ? " open" : "", severity,
                row_title(finding), row_text(finding, "class"), *place ? " in " : "", place);
    if (*status)
        emit_markup(out, "<span class=\"tag\">%s</span> ", status);
    emit_markup(out, "<span class=\"tag %s\">%s</span></summary>\n", confidence, confidence);
    buf_append_text(out, "<div class=\"body\"><div class=\"proof\">");
    write_acceptance(out, finding);
    if (*row_effect(finding))
        emit_markup(out, "<h4>%s</h4><p>%s</p>\n",
                    row_confirmed(finding) ? "Observed effect" : "What looks wrong",
                    row_effect(finding));
    if (*row_text(finding, "remediation"))
        emit_markup(out, "<h4>Fix</h4><p class=\"fix\">%s</p>\n", row_text(finding, "remediation"));
    write_evidence(out, finding);
    buf_append_text(out, "</div>");
    write_classification(out, finding);
    buf_append_text(out, "</div></details>\n");
    free(place);
}

static void write_filters(struct buf *out)
{
    static const char *const menus[] = {"severity", "class", "confidence", "status", "target"};

    buf_append_text(out, "<div class=\"filters scripted\" hidden><input id=\"search\" "
                         "type=\"search\" placeholder=\"Search findings\" aria-label=\"Search\">");
    for (size_t i = 0; i < COUNT_OF(menus); i++)
        emit_markup(out, "<select name=\"%s\" aria-label=\"%s\"><option>Any %s</option></select>",
                    menus[i], menus[i], menus[i]);
    buf_append_text(out, "<button id=\"expand\">Open or close all</button></div>\n"
                         "<p id=\"shown\" class=\"note\" role=\"status\"></p>\n");
}

void page_findings(struct buf *out, const struct summary *summary)
{
    size_t count = row_count(summary->document, "findings");

    if (count == 0)
        return;
    buf_append_text(out, "<p class=\"note\">Confirmed before suspected, the most severe first. "
                         "The advisories are examples from other software: no claim is made that "
                         "this target has them.</p>\n");
    write_filters(out);
    EACH_ROW (finding, summary->document, "findings")
        write_finding(out, summary, finding,
                      count <= OPEN_AT_FIRST ||
                          (finding_index == 0 && row_flag(finding, "blocking")));
}
