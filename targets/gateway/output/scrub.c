#include "targets/gateway/output/scrub.h"

#include "common/json.h"
#include "common/text.h"

#include <string.h>

enum {
    ESCAPE = 0x1b,
    MAX_SEQUENCE = 64
};

struct scrubber {
    const struct redactor *redactor;
    const char *token;
    bool for_log;
};

/* A terminal's CSI sequence goes whole, so that coloured output stays readable. */
static size_t escape_length(const unsigned char *at, size_t left)
{
    size_t end = 2;

    if (left < 3 || at[1] != '[')
        return 1;
    while (end < left - 1 && end < MAX_SEQUENCE && at[end] >= 0x20 && at[end] <= 0x3f)
        end++;
    return at[end] >= 0x40 && at[end] <= 0x7e ? end + 1 : 1;
}

/* The length of the control character here, or 0: C0 but for tab and line ends, DEL, C1, the
 * bidirectional overrides and isolates, and the invisible tags. The text is valid UTF-8. */
static size_t control_length(const unsigned char *at, size_t left)
{
    switch (at[0]) {
    case '\t':
    case '\n':
    case '\r':
        return 0;
    case ESCAPE:
        return escape_length(at, left);
    case 0xc2:
        return at[1] < 0xa0 ? 2 : 0;
    case 0xe2:
        return (at[1] == 0x80 && at[2] >= 0xaa && at[2] <= 0xae) ||
                       (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9)
                   ? 3
                   : 0;
    case 0xf3:
        return at[1] == 0xa0 && at[2] <= 0x81 ? 4 : 0;
    default:
        return at[0] < ' ' || at[0] == 0x7f;
    }
}

/* NULL if there are none. */
static json_t *strip_controls(const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    struct buf out = BUF_UNBOUNDED;
    size_t plain = 0;

    for (size_t at = 0; at < length;) {
        size_t control =
            bytes[at] >= ' ' && bytes[at] < 0x7f ? 0 : control_length(bytes + at, length - at);

        if (control == 0) {
            at++;
            continue;
        }
        buf_append(&out, text + plain, at - plain);
        plain = at += control;
    }
    if (plain == 0)
        return NULL;
    buf_append(&out, text + plain, length - plain);

    json_t *stripped = json_stringn_nocheck(out.data, out.length);

    buf_free(&out);
    return stripped;
}

/* Like every function below, it returns NULL if nothing had to change. Secrets are sought before
 * controls go, since an escape sequence could take a secret's first letter with it, and again
 * after, since a control could split one. The log keeps controls, escaped, unless they do. */
static json_t *scrub_text(const struct scrubber *scrubber, const char *text, size_t length,
                          bool by_shape)
{
    json_t *redacted = redact_text(scrubber->redactor, scrubber->token, by_shape, text, length);
    json_t *stripped =
        redacted ? strip_controls(json_string_value(redacted), json_string_length(redacted))
                 : strip_controls(text, length);
    json_t *rejoined = stripped
                           ? redact_text(scrubber->redactor, scrubber->token, by_shape,
                                         json_string_value(stripped), json_string_length(stripped))
                           : NULL;

    if (!stripped || (scrubber->for_log && !rejoined)) {
        json_decref(stripped);
        return redacted;
    }
    json_decref(redacted);
    if (!rejoined)
        return stripped;
    json_decref(stripped);
    return rejoined;
}

static json_t *scrub(const struct scrubber *scrubber, json_t *value);

/* Base64 matches the shapes of secrets by chance, and a redaction would break the file. */
static bool is_binary(const json_t *object, const char *key, const json_t *member)
{
    static const char base64[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    bool named = (strcmp(key, "blob") == 0 && json_object_get(object, "uri")) ||
                 (strcmp(key, "data") == 0 && json_object_get(object, "mimeType"));

    return named && json_is_string(member) &&
           strspn(json_string_value(member), base64) == json_string_length(member);
}

static json_t *scrub_member(const struct scrubber *scrubber, const json_t *object, const char *key,
                            json_t *member)
{
    if (scrubber->for_log && redact_names_secret(key))
        return json_string(REDACTED);
    if (is_binary(object, key, member))
        return scrub_text(scrubber, json_string_value(member), json_string_length(member), false);
    return scrub(scrubber, member);
}

static json_t *scrub_object(const struct scrubber *scrubber, json_t *object)
{
    json_t *copy = NULL;
    const char *key;
    json_t *member;

    json_object_foreach (object, key, member) {
        json_t *new_key = scrub_text(scrubber, key, strlen(key), true);
        json_t *new_member = scrub_member(scrubber, object, key, member);

        if (!copy && (new_key || new_member))
            copy = json_copy(object);
        /* A member whose name is unfit goes: under a cleaned name it could pass for another. */
        if (new_key)
            json_object_del(copy, key);
        else if (new_member)
            json_object_set(copy, key, new_member);
        json_decref(new_key);
        json_decref(new_member);
    }
    return copy;
}

static json_t *scrub(const struct scrubber *scrubber, json_t *value)
{
    json_t *copy = NULL;
    json_t *item;
    size_t i;

    if (json_is_string(value))
        return scrub_text(scrubber, json_string_value(value), json_string_length(value), true);
    if (json_is_object(value))
        return scrub_object(scrubber, value);
    json_array_foreach (value, i, item) {
        json_t *changed = scrub(scrubber, item);

        if (changed && !copy)
            copy = json_copy(value);
        if (changed)
            json_array_set_new(copy, i, changed);
    }
    return copy;
}

static json_t *scrub_whole(const struct scrubber *scrubber, const json_t *value)
{
    json_t *changed = scrub(scrubber, (json_t *)value);

    return changed ? changed : json_incref((json_t *)value);
}

json_t *scrub_output(const struct redactor *redactor, const char *token, const json_t *value)
{
    return scrub_whole(&(struct scrubber){redactor, token, false}, value);
}

json_t *scrub_log(const struct redactor *redactor, const char *token, const json_t *value)
{
    return scrub_whole(&(struct scrubber){redactor, token, true}, value);
}
