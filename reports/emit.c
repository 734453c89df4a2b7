#include "reports/emit.h"

#include "common/text.h"

#include <string.h>

typedef void escaper(struct buf *out, const char *text);

static void escape_markup(struct buf *out, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    char *printable = text_printable_lines(text);

    for (const char *at = printable; *at; at++) {
        const char *found = strchr(special, *at);

        if (found) {
            buf_append_text(out, entities[found - special]);
        } else if (text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf")) {
            /* U+FFFE and U+FFFF are valid UTF-8 that XML forbids. */
            buf_append_text(out, "\uFFFD");
            at += 2;
        } else {
            buf_append_char(out, *at);
        }
    }
    free(printable);
}

/* GitHub makes links of bare addresses, and notifies whoever is mentioned. */
static bool would_link(const char *start, const char *at)
{
    return (*at == ':' && at[1] == '/') ||
           (*at == '.' && at - start >= 3 && strncasecmp(at - 3, "www", 3) == 0);
}

static bool is_word_character(char character)
{
    return (character >= '0' && character <= '9') ||
           ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

static void escape_markdown(struct buf *out, const char *text)
{
    char *printable = text_printable(text);

    for (const char *at = printable; *at; at++) {
        bool within_word = at > printable && is_word_character(at[-1]) && is_word_character(at[1]);

        if (strchr("&<>", *at))
            buf_append_text(out, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
        else if (*at == '@')
            buf_append_text(out, "@&#8203;");
        else if (strchr("\\`*[]|~#$", *at) || (*at == '_' && !within_word) ||
                 would_link(printable, at))
            buf_printf(out, "\\%c", *at);
        else
            buf_append_char(out, *at);
    }
    free(printable);
}

static void escape_plain(struct buf *out, const char *text)
{
    char *printable = text_printable(text);

    buf_append_text(out, printable);
    free(printable);
}

static bool take(const char **format, const char *conversion)
{
    bool found = text_starts_with(*format, conversion);

    if (found)
        *format += strlen(conversion);
    return found;
}

static void emit(struct buf *out, escaper *escape, const char *format, va_list arguments)
{
    while (*format) {
        size_t literal = strcspn(format, "%");

        buf_append(out, format, literal);
        format += literal;
        if (take(&format, "%s"))
            escape(out, va_arg(arguments, const char *));
        else if (take(&format, "%zu"))
            buf_printf(out, "%zu", va_arg(arguments, size_t));
        else if (take(&format, "%.1f"))
            buf_printf(out, "%.1f", va_arg(arguments, double));
        else if (take(&format, "%%"))
            buf_append_char(out, '%');
        else if (*format)
            abort();
    }
}

#define DEFINE_EMITTER(language)                                                                   \
    void emit_##language(struct buf *out, const char *format, ...)                                 \
    {                                                                                              \
        va_list arguments;                                                                         \
                                                                                                   \
        va_start(arguments, format);                                                               \
        emit(out, escape_##language, format, arguments);                                           \
        va_end(arguments);                                                                         \
    }

DEFINE_EMITTER(markup)
DEFINE_EMITTER(markdown)
DEFINE_EMITTER(plain)
