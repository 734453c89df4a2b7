#include "targets/gateway/wire.h"

#include "common/encoding.h"
#include "targets/gateway/table.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

enum {
    SAFE_DIGITS = 18,
    ESCAPE_LENGTH = 6
};

/* How a value was written. It holds the value, so that no other can take its address. */
struct spelling {
    struct table_entry entry;
    json_t *value;
    json_t *as_parsed; /* of a string, to notice an edit */
    size_t length;
    char text[];
};

static struct table spellings;
static size_t collect_at = 4096;

/* A value that needs its spelling, by its place among the text's strings and numbers. */
struct mark {
    size_t ordinal, start, length;
};

/* One pass over the tokens, which judges no syntax: that is left to jansson. */
struct survey {
    const char *text;
    size_t length;
    enum wire_mode mode;
    struct buf mended; /* the text up to `copied`, with stand-ins that jansson accepts */
    size_t copied;
    struct mark *marks;
    size_t mark_count, marks_applied, ordinal;
};

static void mend(struct survey *survey, size_t at, size_t removed, const char *inserted)
{
    buf_append(&survey->mended, survey->text + survey->copied, at - survey->copied);
    buf_append_text(&survey->mended, inserted);
    survey->copied = at + removed;
}

static void count_value(struct survey *survey, size_t start, size_t end, bool awkward)
{
    if (awkward)
        *ARRAY_PUSH(survey->marks, survey->mark_count) =
            (struct mark){survey->ordinal, start, end - start};
    survey->ordinal++;
}

/* The code unit of a \uXXXX escape at `at`, or -1. */
static long escaped_unit(const struct survey *survey, size_t at)
{
    char digits[5] = "";

    if (survey->length - at < ESCAPE_LENGTH || memcmp(survey->text + at, "\\u", 2) != 0)
        return -1;
    memcpy(digits, survey->text + at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static bool mend_escapes(struct survey *survey, size_t start, size_t end, bool is_key)
{
    bool mended = false;

    for (size_t at = start; at < end; at++) {
        if (survey->text[at] != '\\')
            continue;

        long unit = escaped_unit(survey, at);

        if (unit >> 10 == 0x36 && escaped_unit(survey, at + ESCAPE_LENGTH) >> 10 == 0x37) {
            at += ESCAPE_LENGTH;
        } else if (unit >> 11 == 0x1b || (unit == 0 && is_key)) {
            mend(survey, at, ESCAPE_LENGTH, "\\ufffd");
            mended = true;
        }
        at++;
    }
    return mended;
}

static size_t survey_string(struct survey *survey, size_t start)
{
    const char *text = survey->text;
    size_t end = start + 1;
    bool escapes = false;

    for (; end < survey->length && text[end] != '"'; end++)
        if (text[end] == '\\') {
            escapes = true;
            end++;
        }
    if (end++ >= survey->length)
        return survey->length;

    size_t next = end;

    while (next < survey->length && isspace((unsigned char)text[next]))
        next++;

    bool is_key = next < survey->length && text[next] == ':';
    bool mended = escapes && (!is_key || survey->mode == WIRE_LENIENT) &&
                  mend_escapes(survey, start, end, is_key);

    if (!is_key)
        count_value(survey, start, end, mended);
    return end;
}

static size_t survey_number(struct survey *survey, size_t start)
{
    const char *text = survey->text;
    size_t end = start + 1;
    bool whole = true;

    for (; end < survey->length && text[end] && strchr("0123456789+-.eE", text[end]); end++)
        whole = whole && isdigit((unsigned char)text[end]);

    bool negative = text[start] == '-';
    size_t digits = end - start - negative;
    const char *largest = negative ? "9223372036854775808" : "9223372036854775807";
    bool big = whole && digits > SAFE_DIGITS &&
               (digits > SAFE_DIGITS + 1 || memcmp(text + start + negative, largest, digits) > 0);

    if (big)
        mend(survey, end, 0, ".0");
    count_value(survey, start, end,
                big || !whole || (negative && digits && text[start + 1] == '0'));
    return end;
}

static bool survey_text(struct survey *survey, struct error *error)
{
    long depth = 0;
    long values = 0;

    for (size_t at = 0; at < survey->length;) {
        char c = survey->text[at];

        if (c == '"') {
            at = survey_string(survey, at);
        } else if (c == '-' || (c >= '0' && c <= '9')) {
            at = survey_number(survey, at);
        } else {
            depth += (c == '{' || c == '[') - (c == '}' || c == ']');
            if (depth > WIRE_MAX_DEPTH)
                return fail(error, "nested deeper than %d levels", WIRE_MAX_DEPTH);
            values += c == '{' || c == '[' || c == ',';
            if (values > WIRE_MAX_VALUES && survey->mode == WIRE_STRICT)
                return fail(error, "more than %d values", WIRE_MAX_VALUES);
            if (c == '\0')
                return fail(error, "a NUL byte outside a string");
            at++;
        }
    }
    return true;
}

static void keep_spelling(json_t *value, const char *text, size_t length)
{
    struct spelling *spelling = xmalloc(sizeof(*spelling) + length);

    spelling->value = json_incref(value);
    spelling->as_parsed = json_is_string(value) ? json_copy(value) : NULL;
    spelling->length = length;
    memcpy(spelling->text, text, length);
    table_add(&spellings, &spelling->entry, &spelling->value, sizeof(json_t *));
}

/* jansson keeps members in the order of the text, so the same count finds the marked values. */
static void apply_marks(struct survey *survey, json_t *value)
{
    const struct mark *mark = &survey->marks[survey->marks_applied];
    const char *key;
    json_t *member;
    size_t index;

    if (survey->marks_applied == survey->mark_count)
        return;
    if ((json_is_string(value) || json_is_number(value)) && survey->ordinal++ == mark->ordinal) {
        keep_spelling(value, survey->text + mark->start, mark->length);
        survey->marks_applied++;
    }
    json_array_foreach (value, index, member)
        apply_marks(survey, member);
    json_object_foreach (value, key, member)
        apply_marks(survey, member);
}

json_t *wire_parse(const char *text, size_t length, enum wire_mode mode, struct error *error)
{
    const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
    struct survey survey = {.text = text, .length = length, .mode = mode, .mended = BUF_UNBOUNDED};
    json_t *value = NULL;
    json_error_t problem;

    if (spellings.count >= collect_at)
        wire_collect();
    if (!survey_text(&survey, error))
        goto out;
    if (survey.copied > 0) {
        mend(&survey, length, 0, "");
        text = survey.mended.data;
        length = survey.mended.length;
    }
    value = json_loadb(text, length, flags | JSON_REJECT_DUPLICATES, &problem);
    survey.ordinal = 0;
    if (value && survey.marks)
        apply_marks(&survey, value);
    if (!value && mode == WIRE_LENIENT && json_error_code(&problem) == json_error_duplicate_key)
        value = json_loadb(text, length, flags, &problem);
    if (!value) {
        const char *quote = strstr(problem.text, " near "); /* could be a secret */

        error_set(error, "%.*s at byte %d", quote ? (int)(quote - problem.text) : INT16_MAX,
                  problem.text, problem.position);
    }
out:
    buf_free(&survey.mended);
    free(survey.marks);
    return value;
}

static void collect_one(void *entry, void *unused)
{
    struct spelling *spelling = entry;

    (void)unused;
    if (spelling->value->refcount > 1)
        return;
    table_remove(&spellings, &spelling->entry);
    json_decref(spelling->value);
    json_decref(spelling->as_parsed);
    free(spelling);
}

void wire_collect(void)
{
    table_each(&spellings, collect_one, NULL);
    if (spellings.count == 0)
        table_free(&spellings);
    collect_at = 2 * spellings.count + 4096;
}

static void write_unit(struct buf *out, int32_t unit)
{
    char escape[ESCAPE_LENGTH + 1] = "\\u";

    hex_encode((unsigned char[]){(unsigned char)(unit >> 8), (unsigned char)unit}, 2, escape + 2);
    buf_append(out, escape, ESCAPE_LENGTH);
}

/* Writes the first character of `text` as an escape, and returns its length. */
static size_t write_escape(struct buf *out, const char *text, size_t length)
{
    static const char special[] = "\"\\\n\r\t";
    const char *known = memchr(special, *text, sizeof(special) - 1);
    int32_t code = 0;
    ssize_t size = utf8proc_iterate((const uint8_t *)text, (ssize_t)length, &code);

    if (known) {
        buf_append(out, (char[]){'\\', "\"\\nrt"[known - special]}, 2);
    } else if (code > 0xffff) {
        write_unit(out, 0xd800 + ((code - 0x10000) >> 10));
        write_unit(out, 0xdc00 + (code & 0x3ff));
    } else {
        write_unit(out, size > 0 ? code : 0xfffd);
    }
    return size > 0 ? (size_t)size : 1;
}

/* Line separators beyond ASCII are always escaped: some readers of stdio split lines at them. */
static bool needs_escape(const unsigned char *at, size_t left, enum wire_charset charset)
{
    if (charset == WIRE_ASCII)
        return true;
    if (at[0] == 0xc2)
        return left >= 2 && at[1] == 0x85;
    return at[0] == 0xe2 && left >= 3 && at[1] == 0x80 && (at[2] & 0xfe) == 0xa8;
}

static void write_text(struct buf *out, const char *text, size_t length, enum wire_charset charset,
                       bool is_json)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t plain = 0;

    for (size_t at = 0; at < length;) {
        unsigned char c = bytes[at];

        if (c < 0x7f ? is_json || (c >= ' ' && c != '"' && c != '\\')
                     : !needs_escape(bytes + at, length - at, charset)) {
            at++;
            continue;
        }
        buf_append(out, text + plain, at - plain);
        at += write_escape(out, text + at, length - at);
        plain = at;
    }
    buf_append(out, text + plain, length - plain);
}

bool wire_write_string(struct buf *out, const char *text, size_t length, enum wire_charset charset)
{
    buf_append_char(out, '"');
    write_text(out, text, length, charset, false);
    buf_append_char(out, '"');
    return !out->overflowed;
}

bool wire_write_integer(struct buf *out, long long number)
{
    unsigned long long rest = (unsigned long long)number;
    char digits[24];
    size_t start = sizeof(digits);

    if (number < 0)
        rest = 0 - rest;
    do
        digits[--start] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        digits[--start] = '-';
    return buf_append(out, digits + start, sizeof(digits) - start);
}

/* For a real with no spelling: the fewest digits that read back as the same number. */
static void write_real(struct buf *out, double number)
{
    char text[32];

    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    buf_append_text(out, text);
    if (!strpbrk(text, ".e"))
        buf_append_text(out, ".0");
}

static void write_container(struct buf *out, json_t *container, enum wire_charset charset)
{
    const char *brackets = json_is_array(container) ? "[]" : "{}";
    const char *key;
    json_t *member;
    size_t index;

    buf_append_char(out, brackets[0]);
    json_array_foreach (container, index, member) {
        if (index > 0)
            buf_append_char(out, ',');
        wire_write(out, member, charset);
    }
    json_object_foreach (container, key, member) {
        buf_append(out, index == 0 ? "\"" : ",\"", index == 0 ? 1 : 2);
        write_text(out, key, strlen(key), charset, false);
        buf_append(out, "\":", 2);
        wire_write(out, member, charset);
        index++;
    }
    buf_append_char(out, brackets[1]);
}

bool wire_write(struct buf *out, const json_t *value, enum wire_charset charset)
{
    const struct spelling *spelling = table_find(&spellings, &value, sizeof(json_t *));

    if (spelling && (!spelling->as_parsed || json_equal(value, spelling->as_parsed)))
        write_text(out, spelling->text, spelling->length, charset, true);
    else if (json_is_string(value))
        wire_write_string(out, json_string_value(value), json_string_length(value), charset);
    else if (json_is_object(value) || json_is_array(value))
        write_container(out, (json_t *)value, charset);
    else if (json_is_integer(value))
        wire_write_integer(out, json_integer_value(value));
    else if (json_is_real(value))
        write_real(out, json_real_value(value));
    else
        buf_append_text(out, json_is_true(value)    ? "true"
                             : json_is_false(value) ? "false"
                                                    : "null");
    return !out->overflowed;
}

void wire_digest(const json_t *value, char digest[WIRE_DIGEST_SIZE])
{
    struct buf text = BUF_UNBOUNDED;

    wire_write(&text, value, WIRE_UTF8);
    sha256_hex(text.data, text.length, digest);
    buf_free(&text);
}

const char *wire_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}
