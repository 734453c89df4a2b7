#include "harness/client/message.h"

#include "common/text.h"

#include <math.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* The UTF-16 unit of a \uXXXX escape at `at`, or -1. */
static long escaped_unit(const char *at)
{
    char digits[5] = "";

    for (size_t i = 0; i < 6; i++) {
        if (!at[i] || !strchr(i == 0 ? "\\" : i == 1 ? "u" : HEX_DIGITS, at[i]))
            return -1;
    }
    return strtol(memcpy(digits, at + 2, 4), NULL, 16);
}

static const char *mend_string(const char *at, struct buf *out)
{
    buf_append_char(out, *at++);
    while (*at && *at != '"') {
        long unit = escaped_unit(at);
        bool is_pair = unit >> 10 == 0xd800 >> 10 && escaped_unit(at + 6) >> 10 == 0xdc00 >> 10;
        size_t length = is_pair ? 12 : unit >= 0 ? 6 : at[0] == '\\' && at[1] ? 2 : 1;

        if (!is_pair && (unit == 0 || unit >> 11 == 0xd800 >> 11))
            buf_append_text(out, "\\ufffd");
        else if ((unsigned char)*at < ' ')
            buf_printf(out, "\\u%04x", (unsigned)*at);
        else
            buf_append(out, at, length);
        at += length;
    }
    buf_append(out, at, *at != '\0');
    return at + (*at != '\0');
}

static const char *mend_word(const char *at, struct buf *out)
{
    size_t length = strcspn(at, "\"{}[],: \t\r\n");
    char *word = xstrndup(at, length ? length : 1);
    char *end;
    double number = strtod(word, &end);
    int64_t fits;

    if (end != word && !isfinite(number))
        buf_append_text(out, "null");
    else if (end != word && !strpbrk(word, ".eE") &&
             !text_to_integer(word, INT64_MIN, INT64_MAX, &fits))
        buf_printf(out, "%s.0", word);
    else
        buf_append_text(out, word);
    free(word);
    return at + (length ? length : 1);
}

static json_t *parse_mended(const char *bytes, size_t length)
{
    char *text = text_to_utf8(bytes, length);
    struct buf mended = BUF_UNBOUNDED;

    for (const char *at = text; *at;)
        at = *at == '"' ? mend_string(at, &mended) : mend_word(at, &mended);

    json_t *message = json_loadb(buf_text(&mended), mended.length, 0, NULL);

    buf_free(&mended);
    free(text);
    return message;
}

json_t *message_parse(const char *bytes, size_t length)
{
    json_t *message = json_loadb(bytes, length, JSON_ALLOW_NUL, NULL);
    const char *start = message ? NULL : memchr(bytes, '{', length);

    return start ? parse_mended(start, length - (size_t)(start - bytes)) : message;
}

enum message_kind message_kind_of(const json_t *message)
{
    bool has_id = json_object_get(message, "id");

    if (json_get_text(message, "method"))
        return has_id ? MESSAGE_REQUEST : MESSAGE_NOTIFICATION;
    if ((has_id && json_object_get(message, "result")) ||
        json_is_integer(json_at(message, "/error/code")))
        return has_id || json_object_get(message, "jsonrpc") ? MESSAGE_RESPONSE : MESSAGE_NONE;
    return has_id && json_object_get(message, "error") ? MESSAGE_RESPONSE : MESSAGE_NONE;
}
