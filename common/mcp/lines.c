#include "common/mcp/lines.h"

#include <string.h>

static void deliver(const char *line, size_t length, line_handler *handler, void *context)
{
    handler(context, line, length > 0 && line[length - 1] == '\r' ? length - 1 : length);
}

void line_reader_feed(struct line_reader *reader, const char *bytes, size_t length,
                      line_handler *handler, void *context)
{
    struct buf *partial = &reader->partial;

    while (length > 0) {
        const char *end = memchr(bytes, '\n', length);
        size_t part = end ? (size_t)(end - bytes) : length;

        if (reader->skipping) {
            reader->skipping = !end;
        } else if (end && partial->length == 0 && part <= partial->limit) {
            deliver(bytes, part, handler, context);
        } else if (!buf_append(partial, bytes, part)) {
            buf_free(partial);
            reader->skipping = !end;
            handler(context, NULL, 0);
        } else if (end) {
            deliver(partial->data, partial->length, handler, context);
            buf_free(partial);
        }
        bytes += part + (end != NULL);
        length -= part + (end != NULL);
    }
}

void line_reader_free(struct line_reader *reader)
{
    buf_free(&reader->partial);
    reader->skipping = false;
}
