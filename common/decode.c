/* Turns a text file's bytes into UTF-8. */
#include "common/file.h"
#include "common/text.h"

#include <iconv.h>
#include <string.h>

/* Without a BOM, UTF-16 shows by the NUL half of its first character. */
static const char *utf16_order(const unsigned char *bytes, size_t length)
{
    if (length < 2)
        return NULL;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
        return "UTF-16BE";
    return NULL;
}

static char *from_utf16(const char *order, const char *bytes, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", order);
    size_t room = *length * 2;
    char *text = xmalloc(room);
    char *source = (char *)bytes;
    char *end = text;
    bool opened = (intptr_t)converter != -1;
    bool ok = opened && iconv(converter, &source, length, &end, &room) != (size_t)-1;

    if (opened)
        iconv_close(converter);
    *length = (size_t)(end - text);
    if (ok)
        return text;
    free(text);
    return NULL;
}

static bool append_lines(const char *text, size_t length, struct buf *out, struct error *error)
{
    size_t line = 1;

    for (size_t start = 0, end = 0; start < length; start = ++end, line++) {
        while (end < length && text[end] != '\n' && text[end] != '\r')
            end++;
        if (memchr(text + start, '\0', end - start) || !text_is_utf8(text + start, end - start))
            return fail(error, "line %zu is not UTF-8 or UTF-16 text; save the file as UTF-8",
                        line);
        if (!buf_append(out, text + start, end - start) ||
            (end < length && !buf_append_char(out, '\n')))
            return fail(error, "larger than the limit of %zu bytes", out->limit);
        if (end + 1 < length && text[end] == '\r' && text[end + 1] == '\n')
            end++;
    }
    return true;
}

bool text_decode(const char *bytes, size_t length, struct buf *out, struct error *error)
{
    const char *order = utf16_order((const unsigned char *)bytes, length);
    char *converted = order ? from_utf16(order, bytes, &length) : NULL;

    if (order && !converted)
        return fail(error, "not valid UTF-16 text; save the file as UTF-8");

    const char *text = converted ? converted : bytes;
    size_t mark = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    bool ok = append_lines(text + mark, length - mark, out, error);

    free(converted);
    return ok;
}
