#include "harness/inspect/toml.h"

#include "common/file.h"
#include "common/text.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

/* Bounds the depth of nesting too, since each level adds to the pointer. */
#define MAX_POINTER 512
#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

struct parser {
    const char *at;
    int line;
    struct buf pointer; /* of the value being read */
    struct buf text;    /* the last string or key */
    json_t *lines;
    struct error *error;
};

static bool take(struct parser *parser, const char *token)
{
    bool found = text_starts_with(parser->at, token);

    parser->at += found ? strlen(token) : 0;
    return found;
}

static void skip_blanks(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t");
    if (*parser->at == '#')
        parser->at += strcspn(parser->at, "\n");
}

static void skip_lines(struct parser *parser)
{
    for (skip_blanks(parser); take(parser, "\n"); skip_blanks(parser))
        parser->line++;
}

static bool read_escape(struct parser *parser, bool multiline)
{
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\x1b\"\\";
    const char *letter = *parser->at ? strchr(letters, *parser->at) : NULL;
    size_t digits = take(parser, "u") ? 4 : take(parser, "U") ? 8 : 0;
    char hex[9] = {0};
    utf8proc_uint8_t bytes[4];

    if (letter) {
        parser->at++;
        return buf_append_char(&parser->text, meanings[letter - letters]);
    }
    if (!digits && multiline && parser->at[strspn(parser->at, " \t")] == '\n') {
        for (; isspace((unsigned char)*parser->at); parser->at++)
            parser->line += *parser->at == '\n';
        return true;
    }
    for (size_t i = 0; i < digits && isxdigit((unsigned char)*parser->at); i++)
        hex[i] = *parser->at++;

    long code = strtol(hex, NULL, 16);

    if (!code || strlen(hex) != digits || code > INT32_MAX ||
        !utf8proc_codepoint_valid((int32_t)code))
        return fail(parser->error, "bad escape in a string");
    return buf_append(&parser->text, bytes, (size_t)utf8proc_encode_char((int32_t)code, bytes));
}

static bool read_string(struct parser *parser)
{
    char quote = *parser->at, triple[] = {quote, quote, quote, '\0'};
    bool multiline = take(parser, triple);

    buf_reset(&parser->text);
    if (multiline)
        parser->line += take(parser, "\n");
    else
        parser->at++;
    for (;;) {
        /* Of four or five quotes in a row, the last three end the string. */
        if (multiline && text_starts_with(parser->at, triple) && parser->at[3] != quote)
            return take(parser, triple);

        char character = *parser->at;

        if (!character || (character == '\n' && !multiline))
            return fail(parser->error, "a string does not end");
        parser->at++;
        parser->line += character == '\n';
        if (character == quote && !multiline)
            return true;
        if (character != '\\' || quote == '\'')
            buf_append_char(&parser->text, character);
        else if (!read_escape(parser, multiline))
            return false;
    }
}

static bool note_line(struct parser *parser)
{
    if (parser->pointer.overflowed)
        return fail(parser->error, "keys are too long or nested too deeply");
    if (!json_object_get(parser->lines, buf_text(&parser->pointer)))
        json_object_set_new(parser->lines, buf_text(&parser->pointer), json_integer(parser->line));
    return true;
}

static bool read_simple_key(struct parser *parser)
{
    skip_blanks(parser);

    size_t length = strspn(parser->at, BARE_KEY);

    buf_reset(&parser->text);
    buf_append(&parser->text, parser->at, length);
    parser->at += length;
    if (!length && *parser->at != '"' && *parser->at != '\'')
        return fail(parser->error, "a key is expected");
    if (!length && !read_string(parser))
        return false;
    skip_blanks(parser);
    json_pointer_append(&parser->pointer, buf_text(&parser->text));
    return note_line(parser);
}

/* The table under the last key, made if there is none; of an array of tables, the last. */
static json_t *enter_table(struct parser *parser, json_t *table)
{
    json_t *child = json_object_get(table, buf_text(&parser->text));
    size_t count = json_array_size(child);

    if (count) {
        buf_printf(&parser->pointer, "/%zu", count - 1);
        child = json_array_get(child, count - 1);
    } else if (!child) {
        child = json_ensure_object(table, buf_text(&parser->text));
    }
    if (!json_is_object(child))
        error_set(parser->error, "a key is used for a value and for a table");
    return json_is_object(child) && note_line(parser) ? child : NULL;
}

/* Reads a.b.c, and gives the table a.b with "c" as the last key. */
static json_t *read_key(struct parser *parser, json_t *table)
{
    while (table && read_simple_key(parser)) {
        if (!take(parser, "."))
            return table;
        table = enter_table(parser, table);
    }
    return NULL;
}

static json_t *read_value(struct parser *parser);

static bool read_pair(struct parser *parser, json_t *table)
{
    size_t outer = parser->pointer.length;

    if (!(table = read_key(parser, table)))
        return false;
    if (!take(parser, "="))
        return fail(parser->error, "\"=\" is expected");
    if (json_object_get(table, buf_text(&parser->text)))
        return fail(parser->error, "a key is given twice");

    char *key = buf_take(&parser->text);
    bool ok = json_object_set_new(table, key, read_value(parser)) == 0;

    free(key);
    buf_truncate(&parser->pointer, outer);
    return ok;
}

static bool read_element(struct parser *parser, json_t *array)
{
    size_t outer = parser->pointer.length;

    buf_printf(&parser->pointer, "/%zu", json_array_size(array));

    bool ok = note_line(parser) && json_array_append_new(array, read_value(parser)) == 0;

    buf_truncate(&parser->pointer, outer);
    return ok;
}

static json_t *read_members(struct parser *parser, json_t *value, const char *closer)
{
    bool ok = true;

    for (skip_lines(parser); ok && !take(parser, closer); skip_lines(parser)) {
        if (!(json_is_array(value) ? read_element(parser, value) : read_pair(parser, value)))
            goto failed;
        skip_lines(parser);
        if (take(parser, closer))
            return value;
        ok = take(parser, ",");
    }
    if (ok)
        return value;
    error_set(parser->error, "\",\" or \"%s\" is expected", closer);
failed:
    json_decref(value);
    return NULL;
}

static json_t *read_scalar(struct parser *parser)
{
    const char *start = parser->at;

    if (take(parser, "true") || take(parser, "false"))
        return json_boolean(*start == 't');
    if (!take(parser, "inf") && !take(parser, "nan") && *start && strchr("+-0123456789", *start)) {
        parser->at += strspn(parser->at, BARE_KEY "+.:");
        /* A space may stand between a date and its time. */
        if (parser->at[0] == ' ' && isdigit((unsigned char)parser->at[1]))
            parser->at += 1 + strspn(parser->at + 1, BARE_KEY "+.:");
    }
    if (parser->at == start)
        error_set(parser->error, "a value is expected");
    return parser->at == start ? NULL : json_stringn(start, (size_t)(parser->at - start));
}

static json_t *read_value(struct parser *parser)
{
    skip_blanks(parser);
    if (take(parser, "["))
        return read_members(parser, json_array(), "]");
    if (take(parser, "{"))
        return read_members(parser, json_object(), "}");
    if (*parser->at == '"' || *parser->at == '\'')
        return read_string(parser) ? json_text(buf_text(&parser->text)) : NULL;
    return read_scalar(parser);
}

/* What follows the first "[" of [table] or [[array]]. */
static json_t *read_header(struct parser *parser, json_t *root)
{
    bool of_array = take(parser, "[");

    buf_reset(&parser->pointer);

    json_t *parent = read_key(parser, root);

    if (!parent)
        return NULL;
    if (!take(parser, of_array ? "]]" : "]")) {
        error_set(parser->error, "a table's header does not end");
        return NULL;
    }
    if (of_array) {
        const char *key = buf_text(&parser->text);

        if (!json_object_get(parent, key))
            json_object_set_new(parent, key, json_array());
        json_array_append_new(json_object_get(parent, key), json_object());
    }
    return enter_table(parser, parent);
}

static bool read_document(struct parser *parser, json_t *root)
{
    json_t *table = root;

    for (skip_lines(parser); *parser->at; skip_lines(parser)) {
        if (take(parser, "[") ? !(table = read_header(parser, root)) : !read_pair(parser, table))
            return false;
        skip_blanks(parser);
        if (*parser->at && *parser->at != '\n')
            return fail(parser->error, "the line should end here");
    }
    return true;
}

bool toml_parse(struct jsonfile *file, const char *name, const char *bytes, size_t length,
                struct error *error)
{
    struct buf text = BUF_INIT(JSONFILE_LIMIT);
    struct parser parser = {"", 1, BUF_INIT(MAX_POINTER), BUF_UNBOUNDED, json_object(), error};
    bool ok = text_decode(bytes, length, &text, error) || fail_within(error, "%s", name);

    *file = (struct jsonfile){xstrdup(name), json_object(), buf_take(&text), parser.lines};
    parser.at = file->text;
    ok = ok &&
         (read_document(&parser, file->root) || fail_within(error, "%s:%d", name, parser.line));
    buf_free(&parser.pointer);
    buf_free(&parser.text);
    if (!ok)
        jsonfile_free(file);
    return ok;
}
