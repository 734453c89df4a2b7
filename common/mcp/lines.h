/* Splits a byte stream into lines, as the stdio transport frames its messages. */
#ifndef COMMON_MCP_LINES_H
#define COMMON_MCP_LINES_H

#include "common/buf.h"

/* `line` has no line end and is not followed by a NUL. It is NULL for a line past the limit. */
typedef void line_handler(void *context, const char *line, size_t length);

struct line_reader {
    struct buf partial;
    bool skipping; /* the rest of a line that was too long */
};

#define LINE_READER_INIT(limit) ((struct line_reader){.partial = BUF_INIT(limit)})

/* Calls the handler for each line, empty ones too. A line ends at LF; a CR before it is dropped. */
void line_reader_feed(struct line_reader *reader, const char *bytes, size_t length,
                      line_handler *handler, void *context);
void line_reader_free(struct line_reader *reader);

#endif
