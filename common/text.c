#include "common/text.h"

#include "common/buf.h"
#include "common/strlist.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <utf8proc.h>

bool text_equal(const char *left, const char *right)
{
    return left && right && strcmp(left, right) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_to_integer(const char *text, int64_t min, int64_t max, int64_t *value)
{
    const char *digits = text + (*text == '-');

    if (!*digits || digits[strspn(digits, "0123456789")])
        return false;
    errno = 0;
    long long parsed = strtoll(text, NULL, 10);
    if (errno || parsed < min || parsed > max)
        return false;
    *value = parsed;
    return true;
}

/* The length of the first character. A bad byte has length 1 and the code -1. */
static size_t next_character(const char *bytes, size_t length, int32_t *code)
{
    utf8proc_ssize_t used =
        utf8proc_iterate((const uint8_t *)bytes, length < 4 ? (utf8proc_ssize_t)length : 4, code);

    return used > 0 ? (size_t)used : 1;
}

bool text_is_utf8(const char *bytes, size_t length)
{
    int32_t code = 0;

    for (size_t at = 0; at < length && code >= 0;)
        at += (unsigned char)bytes[at] < 0x80 ? 1 : next_character(bytes + at, length - at, &code);
    return code >= 0;
}

char *text_to_utf8(const char *bytes, size_t length)
{
    struct buf out = BUF_UNBOUNDED;
    size_t copied = 0;

    for (size_t at = 0; at < length;) {
        int32_t code;

        at += next_character(bytes + at, length - at, &code);
        if (code <= 0) {
            buf_append(&out, bytes + copied, at - 1 - copied);
            buf_append_text(&out, "\uFFFD");
            copied = at;
        }
    }
    if (copied < length)
        buf_append(&out, bytes + copied, length - copied);
    return buf_take(&out);
}

static bool is_invisible(int32_t code)
{
    utf8proc_category_t category = utf8proc_category(code);

    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

static char *escape(const char *text, bool keep_lines)
{
    struct buf out = BUF_UNBOUNDED;
    size_t length = strlen(text);

    for (size_t at = 0, used; at < length; at += used) {
        int32_t code;

        used = next_character(text + at, length - at, &code);
        if (code == '\n')
            buf_append_text(&out, keep_lines ? "\n" : "\\n");
        else if (code == '\t')
            buf_append_text(&out, keep_lines ? "\t" : "\\t");
        else if (code >= 0 && !is_invisible(code))
            buf_append(&out, text + at, used);
        else if (code < 0x80)
            buf_printf(&out, "\\x%02x", (unsigned char)text[at]);
        else
            buf_printf(&out, "\\u{%x}", (unsigned)code);
    }
    return buf_take(&out);
}

char *text_printable(const char *text)
{
    return escape(text, false);
}

char *text_printable_lines(const char *text)
{
    return escape(text, true);
}

char *text_shorten(const char *text, size_t limit)
{
    static const char ellipsis[] = "…";

    if (strnlen(text, limit + 1) <= limit)
        return xstrdup(text);

    size_t kept = limit > strlen(ellipsis) ? limit - strlen(ellipsis) : 0;

    while (kept > 0 && ((unsigned char)text[kept] & 0xc0) == 0x80)
        kept--;
    return xasprintf("%.*s%s", (int)kept, text, ellipsis);
}

void text_lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

char *text_replace(const char *text, const char *old, const char *replacement)
{
    struct buf out = BUF_UNBOUNDED;
    const char *end = text + strlen(text);
    size_t old_length = strlen(old);

    for (const char *found; *old && (found = memmem(text, (size_t)(end - text), old, old_length));
         text = found + old_length) {
        buf_append(&out, text, (size_t)(found - text));
        buf_append_text(&out, replacement);
    }
    buf_append_text(&out, text);
    return buf_take(&out);
}

char *text_shell_word(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";

    if (*text && !text[strspn(text, plain)])
        return xstrdup(text);

    char *escaped = text_replace(text, "'", "'\\''");
    char *quoted = xasprintf("'%s'", escaped);

    free(escaped);
    return quoted;
}

char *text_shell_command(char *const *argv)
{
    struct strlist words = {0};

    for (; *argv; argv++)
        strlist_add_owned(&words, text_shell_word(*argv));

    char *command = strlist_join(&words, " ");

    strlist_free(&words);
    return command;
}
