#include "common/text.h"
#include "reports/store.h"

#include <string.h>

enum {
    TEXT_LIMIT = 4000,
    MEMBER_LIMIT = 100,
    DEPTH_LIMIT = 24,
};

/* Our own words: a secret that happened to be one of them must not change what they mean. */
static const char *const fixed_members[] = {
    "id",  "check",      "checks",  "class", "cause",    "advisories",
    "cwe", "confidence", "verdict", "kind",  "severity",
};

struct scrubber {
    const struct strlist *secrets;
    bool cuts;
};

static char *scrub_text(struct scrubber scrubber, const char *bytes, size_t length)
{
    char *text = text_to_utf8(bytes, length);

    /* Before the cut, which could leave half a secret. */
    for (size_t i = 0; i < scrubber.secrets->count; i++) {
        char *redacted = text_replace(text, scrubber.secrets->items[i], "[redacted]");

        free(text);
        text = redacted;
    }
    if (!scrubber.cuts || strlen(text) <= TEXT_LIMIT)
        return text;

    char *cut = text_shorten(text, TEXT_LIMIT);

    free(text);
    return cut;
}

static json_t *scrub(struct scrubber scrubber, const json_t *value, int depth);

static json_t *scrub_object(struct scrubber scrubber, const json_t *object, int depth)
{
    json_t *copy = json_object();
    const char *key;
    json_t *member;

    json_object_foreach ((json_t *)object, key, member) {
        struct scrubber inner = {scrubber.secrets, scrubber.cuts && strcmp(key, "replay") != 0};

        if (inner.cuts && json_object_size(copy) >= MEMBER_LIMIT)
            continue;

        char *name = scrub_text(scrubber, key, strlen(key));

        json_object_set_new(copy, name, scrub(inner, member, depth + 1));
        free(name);
    }
    return copy;
}

static json_t *scrub(struct scrubber scrubber, const json_t *value, int depth)
{
    if (json_is_string(value)) {
        char *text = scrub_text(scrubber, json_string_value(value), json_string_length(value));
        json_t *copy = json_string_nocheck(text);

        free(text);
        return copy;
    }
    if (!json_is_array(value) && !json_is_object(value))
        return json_deep_copy(value);
    if (scrubber.cuts && depth > DEPTH_LIMIT)
        return json_string("…");
    if (json_is_object(value))
        return scrub_object(scrubber, value, depth);

    json_t *copy = json_array();

    EACH_ITEM (item, value) {
        if (scrubber.cuts && item_index == MEMBER_LIMIT)
            break;
        json_array_append_new(copy, scrub(scrubber, item, depth + 1));
    }
    return copy;
}

static bool is_fixed(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(fixed_members); i++) {
        if (strcmp(key, fixed_members[i]) == 0)
            return true;
    }
    return false;
}

json_t *scrub_row(const json_t *row, const struct strlist *secrets)
{
    static const struct strlist none;
    json_t *copy = json_object();
    const char *key;
    json_t *member;

    json_object_foreach ((json_t *)row, key, member) {
        struct scrubber scrubber = {is_fixed(key) ? &none : secrets, true};

        json_object_set_new(copy, key, scrub(scrubber, member, 0));
    }
    return copy;
}
