#include "harness/probe/records.h"

#include "payloads/probe/protocol.h"

#define RECORD_END "]]"

void records_add(json_t *records, const char *key, const char *value)
{
    if (!json_object_get(records, key) && json_object_size(records) < RECORD_KEYS_MAX)
        json_object_set_new(records, key, json_array());

    json_t *values = json_object_get(records, key);

    if (values && json_array_size(values) < RECORD_VALUES_MAX &&
        !json_array_has_text(values, value))
        json_array_append_new(values, json_text(value));
}

const char *records_first(const json_t *records, const char *key)
{
    return json_string_value(json_array_get(json_object_get(records, key), 0));
}

/* Takes the characters that the probe could have printed, if `terminator` follows them. */
static char *take_field(const char **at, const char *end, const char *terminator)
{
    const char *start = *at;

    while (*at < end && *at - start < PROBE_VALUE_MAX && **at && probe_character(**at) == **at)
        (*at)++;
    if ((size_t)(end - *at) < strlen(terminator) ||
        memcmp(*at, terminator, strlen(terminator)) != 0)
        return NULL;

    char *field = xstrndup(start, (size_t)(*at - start));

    *at += strlen(terminator);
    return field;
}

size_t records_parse(json_t *records, const char *tag, const char *bytes, size_t length)
{
    char *opening = xasprintf("[[%s ", tag);
    const char *end = bytes + length;
    size_t count = 0;

    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), opening, strlen(opening)));) {
        at += strlen(opening);

        char *key = take_field(&at, end, "=");
        char *value = key ? take_field(&at, end, RECORD_END) : NULL;

        if (value) {
            records_add(records, key, value);
            count++;
        }
        free(key);
        free(value);
    }
    free(opening);
    return count;
}
