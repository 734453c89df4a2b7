#include "common/buf.h"

#include <string.h>

bool buf_append(struct buf *buf, const void *bytes, size_t length)
{
    if (length > buf->limit - buf->length) {
        buf->overflowed = true;
        return false;
    }
    if (length >= buf->capacity - buf->length) {
        size_t needed = buf->length + length + 1;

        buf->capacity = needed + (length < needed / 2 ? needed / 2 : 0) + 64;
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
    if (length > 0)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
    return true;
}

bool buf_append_text(struct buf *buf, const char *text)
{
    return buf_append(buf, text, strlen(text));
}

bool buf_append_char(struct buf *buf, char character)
{
    return buf_append(buf, &character, 1);
}

bool buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);

    bool fits = buf_append_text(buf, text);

    free(text);
    return fits;
}

void buf_append_tail(struct buf *buf, const void *bytes, size_t length)
{
    size_t kept = length < buf->limit ? length : buf->limit;
    size_t room = buf->limit - buf->length;

    if (length > room) {
        buf->overflowed = true;
        buf_consume(buf, kept - room);
    }
    buf_append(buf, (const char *)bytes + (length - kept), kept);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

void buf_consume(struct buf *buf, size_t length)
{
    if (length < buf->length)
        memmove(buf->data, buf->data + length, buf->length - length);
    buf_truncate(buf, length < buf->length ? buf->length - length : 0);
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void buf_reset(struct buf *buf)
{
    buf_truncate(buf, 0);
    buf->overflowed = false;
}

char *buf_take(struct buf *buf)
{
    char *data = buf->data ? buf->data : xstrdup("");

    *buf = BUF_INIT(buf->limit);
    return data;
}

void buf_free(struct buf *buf)
{
    if (buf->data)
        explicit_bzero(buf->data, buf->length);
    free(buf->data);
    *buf = BUF_INIT(buf->limit);
}
