/* report.html: one file that loads nothing, and runs no script but its own. */
#include "common/encoding.h"
#include "reports/assets.h"
#include "reports/catalogue.h"
#include "reports/emit.h"
#include "reports/page/sections.h"
#include "reports/row.h"

#include <openssl/sha.h>
#include <string.h>

#define PLACES_NAMED 4

/* The table of sandboxes leads if they are the subject, and otherwise follows the findings. */
static void leading_sandboxes(struct buf *out, const struct summary *summary)
{
    if (summary->about_sandboxes)
        page_sandboxes(out, summary);
}

static void following_sandboxes(struct buf *out, const struct summary *summary)
{
    if (!summary->about_sandboxes)
        page_sandboxes(out, summary);
}

/* A section is shown, and linked from the top, if it writes anything. */
static const struct section {
    const char *id;
    const char *title;
    format_writer *write;
} sections[] = {
    {"sandboxes", "Sandboxes", leading_sandboxes},   {"matrix", "Tools by class", page_matrix},
    {"findings", "Findings", page_findings},         {"baseline", "Baseline", page_baseline},
    {"sandboxes", "Sandboxes", following_sandboxes}, {"fuzzing", "Fuzzing", page_fuzzing},
    {"not-tested", "Not tested", page_gaps},         {"checks", "Checks", page_checks},
};

static void write_head(struct buf *out, const char *name, const struct embedded_file *script)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char *hash = base64_encode(SHA256((const unsigned char *)script->data, script->length, digest),
                               sizeof(digest));

    emit_markup(out,
                "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; script-src 'sha256-%s'; img-src data:; "
                "base-uri 'none'; form-action 'none'\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta name=\"referrer\" content=\"no-referrer\">\n"
                "<title>%s: security test report</title>\n<style>\n",
                hash, name);
    buf_append_text(out, embedded_find(report_files, "page/page.css")->data);
    buf_append_text(out, "</style>\n</head>\n<body>\n");
    free(hash);
}

static void write_fact(struct buf *out, const char *label, const char *value)
{
    if (*value)
        emit_markup(out, "<div><dt>%s</dt><dd>%s</dd></div>", label, value);
}

static void write_facts(struct buf *out, const struct summary *summary)
{
    const json_t *run = json_object_get(summary->document, "run");
    const char *time = row_text(run, "time");

    buf_append_text(out, "<dl class=\"facts\">");
    if (strlen(time) > strlen("YYYY-MM-DDThh:mm") && time[10] == 'T') {
        char *minute = xasprintf("%.10s %.5s UTC", time, time + 11);

        write_fact(out, "Tested", minute);
        free(minute);
    }
    if (summary->several_targets) {
        EACH_ROW (target, summary->document, "targets")
            write_fact(out, json_get_text_or(target, "kind", "target"), row_text(target, "name"));
    } else {
        EACH_ROW (fact, summary->document, "facts")
            write_fact(out, row_text(fact, "label"), row_text(fact, "value"));
    }
    buf_append_text(out, "</dl>\n");
}

struct tally {
    const char *tone;
    const char *label;
    size_t count;
};

static void write_tallies(struct buf *out, const char *title, const struct tally *tallies,
                          size_t count)
{
    emit_markup(out, "<div><h3>%s</h3><ul class=\"counts\">", title);
    for (const struct tally *tally = tallies; tally < tallies + count; tally++)
        emit_markup(out, "<li class=\"%s\"><b>%zu</b> %s</li>", tally->count ? tally->tone : "zero",
                    tally->count, tally->label);
    buf_append_text(out, "</ul><div class=\"bar\">");
    for (const struct tally *tally = tallies; tally < tallies + count; tally++) {
        if (tally->count > 0)
            emit_markup(out, "<i class=\"%s\" style=\"flex: %zu\"></i>", tally->tone, tally->count);
    }
    buf_append_text(out, "</div></div>\n");
}

/* A line for each class that fails the gate: what it means, and where it was found. */
static void write_in_short(struct buf *out, const struct summary *summary)
{
    json_t *classes = json_object();
    const char *name;
    json_t *places;

    EACH_ROW (finding, summary->document, "findings") {
        const char *place = *row_text(finding, "tool") ? "tool" : "file";

        if (!row_flag(finding, "blocking"))
            continue;
        places = json_ensure_object(classes, row_text(finding, "class"));
        if (summary->several_targets || *row_text(finding, place))
            json_ensure_object(places,
                               row_text(finding, summary->several_targets ? "target" : place));
    }
    json_object_foreach (classes, name, places) {
        const struct weakness_class *class = catalogue_find(name);
        char *listing = set_listing(places, PLACES_NAMED);

        emit_markup(out, "<p class=\"short\"><b>%s</b>%s<code>%s</code><span>%s</span></p>\n",
                    class ? class->title : name, *listing ? " in " : "", listing,
                    class ? class->summary : "");
        free(listing);
    }
    json_decref(classes);
}

static void write_verdict(struct buf *out, const struct summary *summary)
{
    const struct tally results[] = {
        {"pass", "passed", summary->verdicts[VERDICT_PASS]},
        {"fail", "failed", summary->verdicts[VERDICT_FAIL]},
        {"inconclusive", "inconclusive", summary->verdicts[VERDICT_INCONCLUSIVE]},
        {"skipped", "skipped", summary->verdicts[VERDICT_SKIPPED]},
    };
    struct tally findings[SEVERITY_COUNT];

    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
        findings[SEVERITY_CRITICAL - severity] = (struct tally){
            severity_name(severity), severity_name(severity), summary->severities[severity]};
    emit_markup(out, "<section class=\"card verdict %s\"><header><h2>%s</h2><p>%s</p>\n",
                verdict_name(summary->tone), summary->headline, summary->detail);
    EACH_ROW (error, summary->document, "errors")
        emit_markup(out, "<pre>%s%s%s</pre>\n", row_text(error, "target"),
                    *row_text(error, "target") ? ": " : "", row_text(error, "message"));
    buf_append_text(out, "</header>");
    write_in_short(out, summary);
    buf_append_text(out, "<div class=\"tallies\">");
    write_tallies(out, "Findings", findings, COUNT_OF(findings));
    write_tallies(out, "Results of checks", results, COUNT_OF(results));
    buf_append_text(out, "</div></section>\n");
}

static void write_footer(struct buf *out, const struct summary *summary)
{
    const json_t *run = json_object_get(summary->document, "run");

    emit_markup(out,
                "<footer><p>A <b>confirmed</b> finding is an effect that was observed. A "
                "<b>suspected</b> one only looks wrong. A check <b>passes</b> when its control "
                "worked and its payloads had no effect; if the control failed it is "
                "<b>inconclusive</b>. A pass speaks only of the checks that ran.</p>\n"
                "<p>mcp-assay " ASSAY_VERSION);
    if (json_object_get(run, "seed"))
        emit_markup(out, ", seed %zu", row_number(run, "seed"));
    emit_markup(out, ", exit code %zu.</p></footer>\n", (size_t)summary->exit_code);
}

static void write_sections(struct buf *links, struct buf *body, const struct summary *summary)
{
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        size_t start = body->length;

        emit_markup(body, "<section id=\"%s\"><h2>%s</h2>\n", section->id, section->title);

        size_t empty = body->length;

        section->write(body, summary);
        if (body->length == empty) {
            buf_truncate(body, start);
            continue;
        }
        buf_append_text(body, "</section>\n");
        emit_markup(links, "<a href=\"#%s\">%s</a>", section->id, section->title);
    }
}

void page_write(struct buf *out, const struct summary *summary)
{
    const struct embedded_file *script = embedded_find(report_files, "page/page.js");
    const json_t *target = json_object_get(summary->document, "target");
    struct buf body = BUF_UNBOUNDED;

    write_head(out, row_text(target, "name"), script);
    buf_append_text(out, "<nav class=\"top\"><span class=\"brand\"><b>mcp-assay</b> security test "
                         "report</span>");
    write_sections(out, &body, summary);
    emit_markup(out,
                "<button id=\"theme\" class=\"scripted\" hidden>Theme</button></nav>\n"
                "<main><h1>%s <small>%s</small></h1>\n",
                row_text(target, "name"), row_text(target, "version"));
    write_facts(out, summary);
    write_verdict(out, summary);
    buf_printf(out, "%s</main>\n", buf_text(&body));
    write_footer(out, summary);
    buf_printf(out, "<script>%s</script>\n</body>\n</html>\n", script->data);
    buf_free(&body);
}
