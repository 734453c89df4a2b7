#include "common/text.h"
#include "reports/emit.h"
#include "reports/format.h"
#include "reports/row.h"

#include <string.h>

#define BOLD "1"
#define DIM "2"

enum {
    FINDINGS_SHOWN = 12,
    GAPS_SHOWN = 3,
    INDENT = 12,
    SENTENCE_LIMIT = 320,
    NARROWEST = 40,
};

static const char *const severity_colours[SEVERITY_COUNT] = {DIM, "34", "33", "1;31", "1;35"};
static const char *const verdict_colours[VERDICT_COUNT] = {"0", "32", "33", "31"};

struct terminal {
    struct buf *out;
    const struct summary *summary;
    struct terminal_style style;
};

static void paint(const struct terminal *terminal, const char *colour, const char *text)
{
    if (terminal->style.colour)
        emit_plain(terminal->out, "\033[%sm%s\033[0m", colour, text);
    else
        emit_plain(terminal->out, "%s", text);
}

/* Ends a line that has reached the column `indent`, wrapping at spaces back to that column. */
static void write_wrapped(const struct terminal *terminal, size_t indent, const char *label,
                          const char *sentence)
{
    char *shortened = text_shorten(sentence, indent ? SENTENCE_LIMIT : SIZE_MAX / 2);
    char *text = text_printable(shortened);
    size_t column = indent + strlen(label);

    if (*label)
        paint(terminal, DIM, label);
    for (const char *word = text; *word;) {
        size_t spaces = strspn(word, " ");
        size_t length = strcspn(word + spaces, " ");

        if (terminal->style.columns >= NARROWEST && word > text &&
            column + spaces + length > terminal->style.columns) {
            buf_printf(terminal->out, "\n%*s", (int)indent, "");
            word += spaces;
            spaces = 0;
            column = indent;
        }
        buf_append(terminal->out, word, spaces + length);
        word += spaces + length;
        column += spaces + length;
    }
    buf_append_char(terminal->out, '\n');
    free(text);
    free(shortened);
}

static void write_detail(const struct terminal *terminal, const char *label, const char *sentence)
{
    if (*sentence) {
        buf_printf(terminal->out, "%*s", INDENT, "");
        write_wrapped(terminal, INDENT, label, sentence);
    }
}

static void write_finding(const struct terminal *terminal, const json_t *finding,
                          json_t *fixes_shown)
{
    const char *severity = row_text(finding, "severity");
    const char *fix = row_text(finding, "remediation");
    char *place = summary_place(terminal->summary, finding);
    char *shown = text_shorten(place, SENTENCE_LIMIT);
    char *labels = xasprintf("%s, %s%s, id %s", row_text(finding, "check"),
                             row_is(finding, "status", "known") ? "known, " : "",
                             row_text(finding, "confidence"), row_text(finding, "id"));

    buf_append_text(terminal->out, "  ");
    paint(terminal, severity_colours[row_severity(finding)], severity);
    buf_printf(terminal->out, "%*s", INDENT - 2 - (int)strlen(severity), "");
    paint(terminal, BOLD, row_title(finding));
    emit_plain(terminal->out, *shown ? ": %s\n" : "%s\n", shown);
    if (row_confirmed(finding) || row_flag(finding, "blocking")) {
        write_detail(terminal, "", row_effect(finding));
        if (row_flag(finding, "blocking") && !json_object_get(fixes_shown, fix)) {
            write_detail(terminal, "Fix: ", fix);
            json_ensure_object(fixes_shown, fix);
        }
    }
    buf_printf(terminal->out, "%*s", INDENT, "");
    paint(terminal, DIM, labels);
    buf_append_char(terminal->out, '\n');
    free(labels);
    free(shown);
    free(place);
}

/* Those that fail the gate come first, so that the limit hides them last. */
static void write_findings(const struct terminal *terminal)
{
    size_t count = row_count(terminal->summary->document, "findings");
    json_t *fixes_shown = json_object();
    size_t shown = 0;

    for (int blocking = 1; blocking >= 0; blocking--) {
        EACH_ROW (finding, terminal->summary->document, "findings") {
            if (shown < FINDINGS_SHOWN && row_flag(finding, "blocking") == blocking) {
                buf_append_text(terminal->out, shown++ ? "" : "\n");
                write_finding(terminal, finding, fixes_shown);
            }
        }
    }
    if (shown < count)
        emit_plain(terminal->out, "  and %zu more in the report\n", count - shown);
    json_decref(fixes_shown);
}

static void write_properties(const struct terminal *terminal)
{
    const char *group = NULL;
    size_t width = 0;

    EACH_ROW (property, terminal->summary->document, "properties") {
        if (strlen(row_text(property, "label")) > width)
            width = strlen(row_text(property, "label"));
    }
    EACH_ROW (property, terminal->summary->document, "properties") {
        const char *label = row_text(property, "label");

        if (!row_is(property, "group", group)) {
            buf_append_text(terminal->out, group ? "" : "\n");
            group = row_text(property, "group");
            paint(terminal, BOLD, group);
            buf_append_char(terminal->out, '\n');
        }
        emit_plain(terminal->out, "  %s  ", label);
        buf_printf(terminal->out, "%*s", (int)(width - strlen(label)), "");
        paint(terminal, verdict_colours[row_verdict(property)], row_text(property, "value"));
        buf_append_char(terminal->out, '\n');
    }
}

/* Skipped checks are only counted, unless they are why nothing was tested. */
static void write_gaps(const struct terminal *terminal)
{
    const struct summary *summary = terminal->summary;
    const json_t *previous = NULL;
    size_t shown = 0;
    const char *key;
    json_t *gap;

    json_object_foreach (summary->gaps, key, gap) {
        const json_t *places = json_object_get(gap, "places");

        if (row_is(gap, "verdict", "skipped") && summary->verdicts[VERDICT_PASS] > 0)
            continue;
        /* A tool that was not reached makes its checks inconclusive too: once is enough. */
        if (places && json_equal(places, previous))
            continue;
        previous = places;
        if (shown++ == GAPS_SHOWN) {
            buf_append_text(terminal->out, "  and more in the report\n");
            break;
        }

        char *line = gap_listing(gap, 2);

        buf_append_text(terminal->out, shown == 1 ? "\nNot tested:\n  " : "  ");
        write_wrapped(terminal, 2, "", line);
        free(line);
    }
}

void terminal_write(struct buf *out, const struct summary *summary, struct terminal_style style)
{
    const struct terminal terminal = {out, summary, style};
    const size_t *verdicts = summary->verdicts;
    char *colour = xasprintf(BOLD ";%s", verdict_colours[summary->tone]);

    if (summary->about_sandboxes && !summary->several_targets)
        write_properties(&terminal);
    write_findings(&terminal);
    write_gaps(&terminal);
    buf_append_char(out, '\n');
    paint(&terminal, colour, summary->headline);
    buf_append_char(out, '\n');
    if (*summary->detail)
        write_wrapped(&terminal, 0, "", summary->detail);
    if (row_count(summary->document, "results") > 0)
        emit_plain(out, "Results: %zu passed, %zu failed, %zu inconclusive, %zu skipped\n",
                   verdicts[VERDICT_PASS], verdicts[VERDICT_FAIL], verdicts[VERDICT_INCONCLUSIVE],
                   verdicts[VERDICT_SKIPPED]);
    free(colour);
}
