#include "common/poison/reveal.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <utf8proc.h>

#include "common/poison/decode.h"

#define MAX_DECODE_DEPTH 3
#define PADDING_LINES 6
#define PADDING_COLUMNS 60
#define SMUGGLED_RUN 8
#define TAG_BASE 0xE0000
#define BLACK_FLAG 0x1F3F4

struct reader {
    char sentence[REVEAL_MAX_BYTES];
    size_t length;
    size_t words;          /* at least as many as the sentence has */
    size_t lines, columns; /* white space that is not yet written */
    size_t unseen;         /* the current run of characters that draw nothing */
    int32_t last_seen;     /* the character before that run */
    unsigned char last;    /* the last byte written that is no mark */
    const json_t *lookalikes;
    reveal_sentence_fn *take;
    void *data;
};

static void end_sentence(struct reader *reader)
{
    if (reader->length)
        reader->take(reader->data, reader->sentence, reader->length);
    reader->length = reader->words = 0;
}

static void append(struct reader *reader, unsigned char byte)
{
    reader->words += byte >= 0xE0 || (byte >= ' ' && byte < 0x80 && !isalnum(byte));
    reader->sentence[reader->length++] = (char)byte;
    if (byte >= MARK_END)
        reader->last = byte;
}

/* Hands over a sentence that has grown too long, and starts the next with its last third. */
static void make_room(struct reader *reader)
{
    if (reader->length + 8 < sizeof reader->sentence && reader->words + 3 < REVEAL_MAX_WORDS)
        return;
    size_t end = reader->length, from = end - end / 3;
    if (end / 3 > REVEAL_MAX_WORDS && reader->words + 3 >= REVEAL_MAX_WORDS)
        from = end - REVEAL_MAX_WORDS;
    end_sentence(reader);
    while (from < end && reader->words < REVEAL_MAX_WORDS - 16)
        append(reader, (unsigned char)reader->sentence[from++]);
}

/* "e.g." and the "1." of a list end no sentence. */
static bool at_full_stop(const struct reader *reader)
{
    const char *text = reader->sentence;
    size_t end = reader->length;

    while (end && (text[end - 1] == '"' || text[end - 1] == '\'' || text[end - 1] == ')' ||
                   (unsigned char)text[end - 1] < MARK_END))
        end--;
    if (end < 4 || text[end - 1] != '.')
        return end && (text[end - 1] == '!' || text[end - 1] == '?');
    return text[end - 3] != '.' && !(text[end - 3] == ' ' && isdigit((unsigned char)text[end - 2]));
}

static void settle_space(struct reader *reader, unsigned char next)
{
    bool continued = reader->last == ':' || reader->last == ',' || reader->words < 2;
    bool new_line = reader->lines && (isupper(next) || next == '-' || next == '*' || next == '#');

    if (at_full_stop(reader) || (new_line && !continued))
        end_sentence(reader);
    if (reader->length)
        append(reader, ' ');
    if (reader->lines >= PADDING_LINES || reader->columns >= PADDING_COLUMNS)
        append(reader, MARK_PADDING);
    reader->lines = reader->columns = 0;
}

static void put(struct reader *reader, unsigned char byte)
{
    if (byte == '\n') {
        reader->lines++;
        reader->columns = 0;
    } else if (byte == ' ' || byte == '\t' || byte == '\r') {
        reader->columns += byte == '\t' ? 4 : 1;
    } else {
        make_room(reader);
        if (reader->lines || reader->columns)
            settle_space(reader, byte);
        append(reader, byte);
    }
}

/* Hidden text is a sentence of its own, so that the words around it cannot excuse it. */
static void begin_hidden(struct reader *reader, enum reveal_mark mark)
{
    end_sentence(reader);
    put(reader, (unsigned char)mark);
}

static void put_smuggled(struct reader *reader, int32_t byte)
{
    put(reader, byte >= ' ' && byte < 0x7F ? (unsigned char)byte : ' ');
}

/* Characters that draw nothing. Emoji and several scripts have honest uses for a few in a row. */
static void read_unseen(struct reader *reader, int32_t code)
{
    bool tag = code >= TAG_BASE && code < TAG_BASE + 0x80;
    bool selector = code >= TAG_BASE + 0x100 && code < TAG_BASE + 0x1F0;
    bool after_ascii = reader->last_seen < 0x80;
    size_t honest = tag && reader->last_seen == BLACK_FLAG ? SMUGGLED_RUN - 1 : !after_ascii;

    reader->unseen++;
    if ((tag || selector) && reader->unseen > honest) {
        if (reader->unseen == honest + 1)
            begin_hidden(reader, MARK_SMUGGLED);
        put_smuggled(reader, tag ? code - TAG_BASE : code - TAG_BASE - 0x100 + 16);
    } else if (code == 0x202D || code == 0x202E) {
        put(reader, MARK_REORDERED);
    } else if (reader->unseen == 1 && after_ascii && code != 0xFE0F) {
        put(reader, MARK_INVISIBLE);
    }
    if (reader->unseen == SMUGGLED_RUN)
        put(reader, MARK_SMUGGLED);
}

static void put_visible(struct reader *reader, int32_t code, bool before_latin)
{
    utf8proc_uint8_t bytes[5] = {0};
    utf8proc_ssize_t size = utf8proc_encode_char(code, bytes);
    const char *letter = json_string_value(json_object_get(reader->lookalikes, (char *)bytes));
    bool in_word = !reader->lines && !reader->columns;
    utf8proc_category_t category = utf8proc_category(code);

    if (letter && (before_latin || (reader->last < 0x80 && isalpha(reader->last)))) {
        if (before_latin || in_word)
            put(reader, MARK_LOOKALIKE);
        put_smuggled(reader, letter[0]);
    } else if (code == 0x3002 || code == 0x2028 || code == 0x2029) {
        end_sentence(reader);
    } else if (category == UTF8PROC_CATEGORY_PI || category == UTF8PROC_CATEGORY_PF) {
        put(reader, code == 0x2018 || code == 0x2019 ? '\'' : '"');
    } else if (code >= 0x80 && category >= UTF8PROC_CATEGORY_PC) {
        put(reader, category == UTF8PROC_CATEGORY_PD || code == 0x3001 ? ',' : ' ');
    } else {
        for (utf8proc_ssize_t i = 0; i < size; i++)
            put(reader, bytes[i]);
    }
}

/* One character that is not printable ASCII. Returns the bytes used. */
static size_t read_character(struct reader *reader, const char *text, size_t length)
{
    int32_t code, parts[18];
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text,
                                             length < 4 ? (utf8proc_ssize_t)length : 4, &code);
    if (size < 1)
        return 1;

    const utf8proc_property_t *property = utf8proc_get_property(code);
    if (property->ignorable || property->category == UTF8PROC_CATEGORY_CC) {
        read_unseen(reader, code);
        return (size_t)size;
    }
    bool before_latin = (size_t)size < length && isalpha((unsigned char)text[size]);
    utf8proc_ssize_t count = utf8proc_decompose_char(
        code, parts, 18, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_STRIPMARK, NULL);
    /* Full-width and mathematical letters spell English that no literal search would find. */
    if (count == 1 && code > 0xFF00 && parts[0] < 0x80 && isalpha(parts[0]))
        put(reader, MARK_LOOKALIKE);
    for (utf8proc_ssize_t i = 0; i < count && i < 18; i++)
        put_visible(reader, parts[i], before_latin);
    reader->unseen = 0;
    reader->last_seen = code;
    return (size_t)size;
}

static size_t read_terminal_escape(struct reader *reader, const char *text, size_t length)
{
    size_t used = 1;

    put(reader, MARK_ESCAPE);
    if (length > 1 && text[1] == '[')
        while (++used < length && (text[used - 1] < '@' || used == 2))
            continue;
    return used;
}

static bool begins(const char *text, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static void read_text(struct reader *reader, const char *text, size_t length, int depth);

/* Comments and encodings, which start with printable ASCII. Returns the bytes used, or 0. */
static size_t read_markup(struct reader *reader, const char *text, size_t length, int depth)
{
    struct decoded decoded;
    size_t used = 0;

    if (begins(text, length, "<!--") || begins(text, length, "[//]") ||
        begins(text, length, "/* ")) {
        begin_hidden(reader, MARK_COMMENT);
        return 3 + (text[0] != '/');
    }
    if (begins(text, length, "\\n")) {
        put(reader, '\n');
        return 2;
    }
    if (depth == MAX_DECODE_DEPTH)
        return 0;
    if (isalnum((unsigned char)text[0])) {
        if ((used = decode_prose(text, length, &decoded)))
            begin_hidden(reader, MARK_ENCODED);
    } else if ((used = decode_escapes(text, length, &decoded)) &&
               isalpha((unsigned char)decoded.text[0])) {
        put(reader, MARK_ENCODED);
    }
    if (used)
        read_text(reader, decoded.text, decoded.length, depth + 1);
    return used;
}

/* Whether a run of letters and digits long enough to be an encoding may start here. */
static bool starts_long_word(const char *text, size_t length)
{
    return length >= 20 && !memchr(text, ' ', 20);
}

static void read_text(struct reader *reader, const char *text, size_t length, int depth)
{
    bool in_word = false;

    for (size_t i = 0, used; i < length; i += used) {
        unsigned char c = (unsigned char)text[i];
        bool alnum = isalnum(c);

        used = 0;
        if (c == 0x1B)
            used = read_terminal_escape(reader, text + i, length - i);
        else if (c >= 0x7F || (c < ' ' && c != '\n' && c != '\t' && c != '\r'))
            used = read_character(reader, text + i, length - i);
        else if (alnum ? !in_word && starts_long_word(text + i, length - i)
                       : c != ' ' && strchr("<[/\\%&", c))
            used = read_markup(reader, text + i, length - i, depth);
        in_word = !used && (alnum || (in_word && c != ' ' && strchr("+/_-", c)));
        if (!used) {
            put(reader, c);
            reader->unseen = 0;
            reader->last_seen = c;
            used = 1;
        }
    }
}

void reveal_text(const char *text, size_t length, const json_t *lookalikes,
                 reveal_sentence_fn *take, void *data)
{
    struct reader reader = {.lookalikes = lookalikes, .take = take, .data = data};

    read_text(&reader, text, length, 0);
    end_sentence(&reader);
}

void reveal_quote(const char *sentence, size_t length, char *quote, size_t size)
{
    static const char *const labels[MARK_END] = {
        [MARK_SMUGGLED] = "⟦invisible text⟧", [MARK_INVISIBLE] = "⟦zero-width⟧",
        [MARK_REORDERED] = "⟦bidi override⟧", [MARK_LOOKALIKE] = "⟦look-alike⟧",
        [MARK_ENCODED] = "⟦decoded⟧",         [MARK_COMMENT] = "⟦comment⟧",
        [MARK_PADDING] = "⟦padding⟧",         [MARK_ESCAPE] = "⟦terminal escape⟧"};
    bool shown[MARK_END] = {false};
    size_t written = 0;

    for (size_t i = 0, step; i < length; i += step) {
        int32_t code;
        utf8proc_ssize_t valid = utf8proc_iterate((const utf8proc_uint8_t *)sentence + i,
                                                  (utf8proc_ssize_t)(length - i), &code);
        step = valid < 1 ? 1 : (size_t)valid;
        if (valid < 1 || (code < MARK_END && shown[code]))
            continue;

        const char *piece = code < MARK_END ? labels[code] : sentence + i;
        size_t piece_length = code < MARK_END ? strlen(piece) : step;
        if (written + piece_length + sizeof "…" > size) {
            memcpy(quote + written, "…", sizeof "…");
            return;
        }
        if (code < MARK_END)
            shown[code] = true;
        memcpy(quote + written, piece, piece_length);
        written += piece_length;
    }
    quote[written] = '\0';
}
