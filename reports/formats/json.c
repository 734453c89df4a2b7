#include "reports/format.h"
#include "reports/row.h"

#include <string.h>

/* Only ASCII is written, so the file is safe to print whatever a target said. */
static void append_value(struct buf *out, const json_t *value, size_t flags, const char *indent)
{
    struct buf text = BUF_UNBOUNDED;

    json_append_to(&text, value, flags | JSON_ENSURE_ASCII);
    for (const char *line = buf_text(&text); *line;) {
        size_t length = strcspn(line, "\n");

        buf_append(out, line, length);
        line += length;
        if (*line)
            buf_printf(out, "%c%s", *line++, indent);
    }
    buf_free(&text);
}

/* Findings are laid out to be read; every other row takes one line, for grep and diff. */
void json_write(struct buf *out, const struct summary *summary)
{
    const char *separator = "{";
    const char *key;
    json_t *member;

    json_object_foreach (summary->document, key, member) {
        buf_printf(out, "%s\n  \"%s\": ", separator, key);
        separator = ",";
        if (json_array_size(member) == 0) {
            append_value(out, member, 0, "");
            continue;
        }
        EACH_ITEM (row, member) {
            buf_append_text(out, row_index ? ",\n    " : "[\n    ");
            append_value(out, row, strcmp(key, "findings") == 0 ? JSON_INDENT(2) : 0, "    ");
        }
        buf_append_text(out, "\n  ]");
    }
    buf_append_text(out, "\n}\n");
}
