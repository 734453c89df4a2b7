#include "common/mcp/sse.h"

#include "common/text.h"

#include <string.h>

void sse_reader_init(struct sse_reader *reader, size_t limit, sse_handler *handler, void *context)
{
    *reader = (struct sse_reader){
        .lines = LINE_READER_INIT(limit + strlen("data: ")),
        .type = BUF_INIT(256),
        .data = BUF_INIT(limit + 1),
        .last_id = BUF_INIT(KIB),
        .retry_ms = -1,
        .handler = handler,
        .context = context,
    };
}

static void dispatch(struct sse_reader *reader)
{
    if (reader->data.length > 0 && !reader->type.overflowed) {
        buf_truncate(&reader->data, reader->data.length - 1);
        reader->handler(reader->context, reader->type.length ? reader->type.data : "message",
                        reader->data.data, reader->data.length);
    }
    buf_reset(&reader->type);
    buf_free(&reader->data);
}

static void read_field(struct sse_reader *reader, const char *name, size_t name_length,
                       const char *value, size_t length)
{
    char word[16] = "";

    if (name_length >= sizeof(word) || memchr(name, '\0', name_length))
        return;
    memcpy(word, name, name_length);
    if (strcmp(word, "data") == 0) {
        reader->overflowed =
            !buf_append(&reader->data, value, length) || !buf_append_char(&reader->data, '\n');
    } else if (strcmp(word, "event") == 0) {
        buf_reset(&reader->type);
        buf_append(&reader->type, value, length);
    } else if (strcmp(word, "id") == 0 && !memchr(value, '\0', length)) {
        buf_reset(&reader->last_id);
        buf_append(&reader->last_id, value, length);
    } else if (strcmp(word, "retry") == 0) {
        char *digits = xstrndup(value, length);

        text_to_integer(digits, 0, INT32_MAX, &reader->retry_ms);
        free(digits);
    }
}

static void read_line(void *context, const char *line, size_t length)
{
    struct sse_reader *reader = context;

    reader->overflowed = reader->overflowed || !line;
    if (reader->overflowed)
        return;
    if (!reader->started && length >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0) {
        line += 3;
        length -= 3;
    }
    reader->started = true;
    if (length == 0) {
        dispatch(reader);
        return;
    }

    const char *colon = memchr(line, ':', length);
    size_t name_length = colon ? (size_t)(colon - line) : length;
    size_t value_start = colon ? name_length + 1 : length;

    value_start += value_start < length && line[value_start] == ' ';
    read_field(reader, line, name_length, line + value_start, length - value_start);
}

bool sse_reader_feed(struct sse_reader *reader, const char *bytes, size_t length)
{
    /* A lone CR ends a line here too, so each CR becomes LF and an LF after it is dropped. */
    for (const char *end = bytes + length; bytes < end && !reader->overflowed;) {
        bytes += reader->after_cr && *bytes == '\n';

        const char *cr = memchr(bytes, '\r', (size_t)(end - bytes));

        line_reader_feed(&reader->lines, bytes, (size_t)((cr ? cr : end) - bytes), read_line,
                         reader);
        if (cr)
            line_reader_feed(&reader->lines, "\n", 1, read_line, reader);
        reader->after_cr = cr != NULL;
        bytes = cr ? cr + 1 : end;
    }
    return !reader->overflowed;
}

void sse_reader_free(struct sse_reader *reader)
{
    line_reader_free(&reader->lines);
    buf_free(&reader->type);
    buf_free(&reader->data);
    buf_free(&reader->last_id);
}
