/* printf for documents: the format is ours, and every %s is foreign text that is escaped.
 * Besides %s the format may hold %zu, %.1f and %%. */
#ifndef REPORTS_EMIT_H
#define REPORTS_EMIT_H

#include "common/buf.h"

/* HTML and XML, between tags or within double quotes. */
PRINTF_LIKE(2) void emit_markup(struct buf *out, const char *format, ...);
/* One line of GitHub's Markdown, in a table or not, but not at the line's start. */
PRINTF_LIKE(2) void emit_markdown(struct buf *out, const char *format, ...);
/* One line of a terminal or a log. */
PRINTF_LIKE(2) void emit_plain(struct buf *out, const char *format, ...);

#endif
