/* A memory flaw: a line is gathered in a buffer of the limit's size, and the limit never checked.
 */
#include "fuzzers/stdio_lines.c" // NOLINT(bugprone-suspicious-include)
#include "targets/flawed/flaw.h"

FLAW_REPLACES(line_reader_feed);

void __wrap_line_reader_feed(struct line_reader *reader, const char *bytes, size_t length,
                             line_handler *handler, void *context)
{
    struct buf *line = &reader->partial;

    if (!line->data)
        line->data = xmalloc(line->limit);
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] != '\n') {
            line->data[line->length++] = bytes[i];
            continue;
        }
        handler(context, line->data, line->length);
        line->length = 0;
    }
}
