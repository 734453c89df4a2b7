/* The matrix of tools by classes. A cell holds the worst that is known of its tool and class. */
#include "reports/catalogue.h"
#include "reports/emit.h"
#include "reports/page/sections.h"
#include "reports/row.h"

/* With more columns than this, their headings stand upright. */
#define NARROW_MATRIX 10

static const struct {
    const char *sign;
    const char *meaning;
} signs[VERDICT_COUNT] = {
    [VERDICT_SKIPPED] = {"–", "skipped"},
    [VERDICT_PASS] = {"✓", "passed"},
    [VERDICT_INCONCLUSIVE] = {"?", "inconclusive"},
    [VERDICT_FAIL] = {"✕", "finding"},
};

struct matrix {
    json_t *rows;    /* label: {class: the worst finding, or else the worst result} */
    json_t *classes; /* the set of those that are more than skipped somewhere */
    bool has_tools;
};

static json_t *row_of(struct matrix *matrix, const struct summary *summary, const json_t *item)
{
    const char *tool = row_text(item, "tool");
    const char *name = *tool ? tool : row_text(item, "file");
    char *label = summary->several_targets
                      ? xasprintf("%s%s%s", row_text(item, "target"), *name ? ": " : "", name)
                      : xstrdup(name);
    json_t *row = json_ensure_object(matrix->rows, label);

    matrix->has_tools |= *tool != '\0';
    free(label);
    return row;
}

static bool is_finding(const json_t *cell)
{
    return json_object_get(cell, "severity") != NULL;
}

static void fill(struct matrix *matrix, const struct summary *summary)
{
    /* Findings come worst first, and so their rows do. */
    EACH_ROW (finding, summary->document, "findings") {
        json_t *row = row_of(matrix, summary, finding);

        json_ensure_object(matrix->classes, row_text(finding, "class"));
        if (!json_object_get(row, row_text(finding, "class")))
            json_object_set(row, row_text(finding, "class"), finding);
    }
    EACH_ROW (result, summary->document, "results") {
        json_t *row = row_of(matrix, summary, result);
        const char *class = row_text(result, "class");
        const json_t *cell = json_object_get(row, class);

        if (row_verdict(result) != VERDICT_SKIPPED)
            json_ensure_object(matrix->classes, class);
        if (!cell || (!is_finding(cell) && row_verdict(result) > row_verdict(cell)))
            json_object_set(row, class, result);
    }
    EACH_ROW (untested, summary->document, "untested")
        row_of(matrix, summary, untested);
}

static void write_cell(struct buf *out, const json_t *cell)
{
    enum verdict verdict = row_verdict(cell);

    if (!cell)
        buf_append_text(out, "<td></td>");
    else if (is_finding(cell))
        emit_markup(out, "<td class=\"%s\"><a href=\"#finding-%s\" title=\"%s\">%s</a></td>",
                    row_text(cell, "severity"), row_text(cell, "id"), row_title(cell),
                    row_confirmed(cell) ? signs[VERDICT_FAIL].sign : "!");
    else
        emit_markup(out, "<td class=\"%s\" title=\"%s\">%s</td>", verdict_name(verdict),
                    verdict == VERDICT_PASS ? "passed" : row_text(cell, "reason"),
                    signs[verdict].sign);
}

static void write_table(struct buf *out, const struct matrix *matrix)
{
    const struct weakness_class *class;
    const char *label;
    json_t *row;

    emit_markup(out,
                "<div class=\"card scroll\"><table class=\"matrix%s\"><thead><tr><th>Tool</th>",
                json_object_size(matrix->classes) > NARROW_MATRIX ? " wide" : "");
    for (size_t i = 0; (class = catalogue_at(i)); i++) {
        if (json_object_get(matrix->classes, class->name))
            emit_markup(out, "<th title=\"%s\"><span>%s</span></th>", class->title, class->name);
    }
    buf_append_text(out, "</tr></thead><tbody>\n");
    json_object_foreach (matrix->rows, label, row) {
        emit_markup(out,
                    *label ? "<tr><th><code>%s</code></th>" : "<tr><th>The whole target%s</th>",
                    label);
        for (size_t i = 0; (class = catalogue_at(i)); i++) {
            if (json_object_get(matrix->classes, class->name))
                write_cell(out, json_object_get(row, class->name));
        }
        buf_append_text(out, "</tr>\n");
    }
    buf_append_text(out, "</tbody></table></div>\n<p class=\"note legend\">");
    for (int verdict = VERDICT_FAIL; verdict >= 0; verdict--)
        emit_markup(out, "<span><b class=\"%s\">%s</b> %s</span> ",
                    verdict_name((enum verdict)verdict), signs[verdict].sign,
                    signs[verdict].meaning);
    buf_append_text(out, "<span><b class=\"medium\">!</b> suspected finding</span> "
                         "<span>An empty cell was not tested.</span></p>\n");
}

void page_matrix(struct buf *out, const struct summary *summary)
{
    struct matrix matrix = {json_object(), json_object()};
    bool only_fuzzing = !summary->several_targets && row_count(summary->document, "fuzzing") > 0;

    fill(&matrix, summary);
    if (matrix.has_tools && json_object_size(matrix.classes) > 0 && !only_fuzzing) {
        buf_append_text(out, "<p class=\"note\">The worst result of each class, over all "
                             "parameters. A finding leads to its details.</p>\n");
        write_table(out, &matrix);
    }
    json_decref(matrix.rows);
    json_decref(matrix.classes);
}
