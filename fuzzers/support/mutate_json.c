#include "fuzzers/support/mutate_json.h"

#include "common/alloc.h"

#include <ctype.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define ATTEMPTS 16
#define PICK(input, array) ((array)[below(input, COUNT_OF(array))])

static const char *const odd_values[] = {
    "null",
    "true",
    "false",
    "0",
    "-1",
    "1.5",
    "-0",
    "1e308",
    "\"\"",
    "\"x\"",
    "[]",
    "{}",
    "[null]",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "{\"\":{}}",
};

/* What means something to a path, a shell, a URL, a page or a decoder. */
static const char *const fragments[] = {
    "../",     "/",   "..",      "-",       "--",      " ",       "=",
    ";",       "$(",  "`",       "'",       "\\\"",    "\\\\",    "\\n",
    "\\r",     "\\t", "\\u0000", "\\u001b", "\\u202e", "\\u200b", "\\ud83d\\ude00",
    "\\uffff", "<",   ">",       "&",       "%2e",     "%00",     "@",
    "#",       ":",   "~",       "*",       "{",       "}",
};

struct input {
    char *data;
    size_t size;
    size_t capacity;
    unsigned seed;
};

struct range {
    size_t start;
    size_t end;
};

static size_t below(struct input *input, size_t bound)
{
    return (size_t)rand_r(&input->seed) % bound;
}

/* The value that starts here, after any white space; empty if none does. */
static struct range value_at(const struct input *input, size_t start)
{
    size_t flags = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    json_error_t error;

    while (start < input->size && isspace((unsigned char)input->data[start]))
        start++;

    json_t *value = json_loadb(input->data + start, input->size - start, flags, &error);
    struct range range = {start, start + (value ? (size_t)error.position : 0)};

    json_decref(value);
    return range;
}

/* A random value or key: what follows a bracket, a comma or a colon that is in no string. */
static struct range random_value(struct input *input)
{
    size_t chosen = input->size, seen = 0;
    bool quoted = false;

    for (size_t at = 0; at < input->size; at++) {
        char character = input->data[at];

        if (character == '\\')
            at++;
        else if (character == '"' || character == '\n')
            quoted = character == '"' && !quoted;
        else if (!quoted && character && strchr("[{,:", character) && below(input, ++seen) == 0)
            chosen = at + 1;
    }
    return value_at(input, chosen);
}

/* Replaces a range by bytes, which may be the input's own. */
static bool splice(struct input *input, struct range range, const char *bytes, size_t length)
{
    size_t size = input->size - (range.end - range.start) + length;
    char *copy = size <= input->capacity ? malloc(length + 1) : NULL;

    if (!copy)
        return false;
    memcpy(copy, bytes, length);
    memmove(input->data + range.start + length, input->data + range.end, input->size - range.end);
    memcpy(input->data + range.start, copy, length);
    input->size = size;
    free(copy);
    return true;
}

static bool insert(struct input *input, size_t at, const char *text)
{
    return splice(input, (struct range){at, at}, text, strlen(text));
}

static bool has_room(const struct input *input, size_t length)
{
    return input->capacity - input->size >= length;
}

static bool followed_by(const struct input *input, struct range range, char character)
{
    while (range.end < input->size && isspace((unsigned char)input->data[range.end]))
        range.end++;
    return range.end < input->size && input->data[range.end] == character;
}

static size_t past(const struct input *input, size_t from, char character)
{
    return (size_t)((char *)memchr(input->data + from, character, input->size - from) -
                    input->data) +
           1;
}

static bool change_string(struct input *input, struct range string)
{
    size_t at = string.start + 1 + below(input, string.end - string.start - 1);
    char character = input->data[at];
    char spelled[8];

    /* Within an escape or a wide character, the start of the string is the safe place. */
    if (memchr(input->data + string.start, '\\', at - string.start) || character & 0x80)
        return insert(input, string.start + 1, PICK(input, fragments));
    if (!isalpha((unsigned char)character) || below(input, 2))
        return insert(input, below(input, 3) ? at : string.start + 1, PICK(input, fragments));
    snprintf(spelled, sizeof(spelled), below(input, 2) ? "\\u%04x" : "%c",
             below(input, 3) ? character ^ 0x20 : character);
    return splice(input, (struct range){at, at + 1}, spelled, strlen(spelled));
}

static bool nest(struct input *input, struct range value)
{
    size_t depth = below(input, 8) ? 1 : (size_t)1 << below(input, 10);
    bool in_objects = below(input, 2);

    if (!has_room(input, depth * strlen("{\"a\":}")))
        return false;
    for (size_t i = 0; i < depth; i++)
        insert(input, value.end, in_objects ? "}" : "]");
    for (size_t i = 0; i < depth; i++)
        insert(input, value.start, in_objects ? "{\"a\":" : "[");
    return true;
}

static bool change_value(struct input *input, struct range value)
{
    struct range other = random_value(input);
    const char *odd = PICK(input, odd_values);

    if (input->data[value.start] == '"' && below(input, 2))
        return change_string(input, value);
    if (below(input, 4) == 0)
        return nest(input, value);
    if (other.end > other.start && below(input, 2))
        return splice(input, value, input->data + other.start, other.end - other.start);
    return splice(input, value, odd, strlen(odd));
}

/* From a key to the end of its value; empty if `key` is no key. */
static struct range member_of(const struct input *input, struct range key, struct range *value)
{
    if (key.end == key.start || input->data[key.start] != '"' || !followed_by(input, key, ':'))
        return (struct range){0};
    *value = value_at(input, past(input, key.end, ':'));
    return value->end > value->start ? (struct range){key.start, value->end} : (struct range){0};
}

static bool copy_before(struct input *input, size_t at, struct range member)
{
    size_t length = member.end - member.start;

    return has_room(input, length + 1) &&
           splice(input, (struct range){at, at}, input->data + member.start, length) &&
           insert(input, at + length, ",");
}

static bool change_member(struct input *input, struct range key, struct range value)
{
    const struct range member = {key.start, value.end};
    struct range unused;
    struct range other = member_of(input, random_value(input), &unused);

    switch (below(input, 4)) {
    case 0: /* A twin with another value, and perhaps another spelling, comes first. */
        if (!copy_before(input, key.start, member))
            return false;
        change_value(input, value);
        if (below(input, 2))
            change_string(input, key);
        return true;
    case 1:
        return other.end > 0 && copy_before(input, key.start, other);
    case 2:
        return followed_by(input, member, ',') &&
               splice(input, (struct range){key.start, past(input, value.end, ',')}, "", 0);
    default:
        return change_string(input, key);
    }
}

size_t mutate_json(char *data, size_t size, size_t capacity, unsigned seed)
{
    struct input input = {data, size, capacity, seed};

    for (int attempt = 0; attempt < ATTEMPTS && size <= capacity; attempt++) {
        struct range picked = random_value(&input);
        struct range value;

        if (picked.end == picked.start)
            continue;
        if (member_of(&input, picked, &value).end > 0 ? change_member(&input, picked, value)
                                                      : change_value(&input, picked))
            return input.size;
    }
    return 0;
}
