#include "common/schema/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

enum {
    MAX_HEAP_KIB = 16 * 1024,
    BYTES_PER_STEP = 8
};

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
};

struct meter {
    long *steps;
    size_t position;
};

/* PCRE2's own match limit starts afresh at each position of the text and misses the scans of
 * simple repeats, so `\s+$` would be quadratic under it. A callout before each item sees all. */
static int charge(pcre2_callout_block *block, void *context)
{
    struct meter *meter = context;
    size_t now = block->current_position;
    size_t moved = now > meter->position ? now - meter->position : meter->position - now;

    meter->position = now;
    *meter->steps -= 1 + (long)(moved / BYTES_PER_STEP);
    return *meter->steps > 0 ? 0 : PCRE2_ERROR_CALLOUT;
}

/* PCRE2 knows the general categories only by their short names. The result is never longer. */
static size_t shorten_categories(const char *source, size_t length, char *out)
{
    static const char *const names[][2] = {
        {"{Letter}", "{L}"},
        {"{Lowercase_Letter}", "{Ll}"},
        {"{Mark}", "{M}"},
        {"{Uppercase_Letter}", "{Lu}"},
        {"{Number}", "{N}"},
        {"{Symbol}", "{S}"},
        {"{Decimal_Number}", "{Nd}"},
        {"{digit}", "{Nd}"},
        {"{Control}", "{Cc}"},
        {"{Punctuation}", "{P}"},
        {"{Separator}", "{Z}"},
    };
    size_t used = 0;

    for (size_t at = 0; at < length;) {
        bool escape = source[at] == '\\' && at + 1 < length;

        out[used++] = source[at++];
        if (!escape)
            continue;
        out[used++] = source[at++];
        for (size_t i = 0; (out[used - 1] | 0x20) == 'p' && i < COUNT_OF(names); i++) {
            size_t size = strlen(names[i][0]);

            if (size <= length - at && memcmp(source + at, names[i][0], size) == 0) {
                used = (size_t)(stpcpy(out + used, names[i][1]) - out);
                at += size;
            }
        }
    }
    return used;
}

struct regex *regex_compile(const char *source, size_t length, struct error *error)
{
    const uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |
                             PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C |
                             PCRE2_AUTO_CALLOUT;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    struct regex *regex = xcalloc(1, sizeof(*regex));
    char *text = xmalloc(length + 1);
    PCRE2_UCHAR message[128];
    PCRE2_SIZE offset;
    int code;

    pcre2_set_compile_extra_options(context,
                                    PCRE2_EXTRA_ALT_BSUX | PCRE2_EXTRA_BAD_ESCAPE_IS_LITERAL);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    length = shorten_categories(source, length, text);
    regex->code = pcre2_compile((PCRE2_SPTR)text, length, options, &code, &offset, context);
    pcre2_compile_context_free(context);
    free(text);
    if (!regex->code) {
        pcre2_get_error_message(code, message, sizeof(message));
        error_set(error, "bad pattern at offset %zu: %s", offset, (const char *)message);
        free(regex);
        return NULL;
    }
    regex->match = pcre2_match_data_create(1, NULL);
    regex->context = pcre2_match_context_create(NULL);
    pcre2_set_heap_limit(regex->context, MAX_HEAP_KIB);
    return regex;
}

void regex_free(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_match_context_free(regex->context);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    free(regex);
}

bool regex_search(struct regex *regex, const char *text, size_t length, long *steps)
{
    struct meter meter = {steps, 0};
    int code;

    *steps -= 1 + (long)(length / BYTES_PER_STEP);
    if (*steps <= 0)
        return false;
    pcre2_set_callout(regex->context, charge, &meter);
    code = pcre2_match(regex->code, (PCRE2_SPTR)text, length, 0, 0, regex->match, regex->context);
    if (code < PCRE2_ERROR_NOMATCH)
        *steps = 0;
    return code >= 0;
}
