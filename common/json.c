#include "common/json.h"

#include "common/text.h"

#include <string.h>

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *json_get_text_or(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_get_text(object, key);

    return text ? text : fallback;
}

json_int_t json_get_integer(const json_t *object, const char *key, json_int_t fallback)
{
    const json_t *value = json_object_get(object, key);

    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

static json_t *child_at(const json_t *parent, const char *step, size_t length)
{
    char *key = xmalloc(length + 1);
    char *end = key;
    int64_t index;

    for (size_t i = 0; i < length; i++) {
        if (step[i] == '~' && i + 1 < length)
            *end++ = step[++i] == '1' ? '/' : '~';
        else
            *end++ = step[i];
    }
    *end = '\0';

    json_t *child = json_is_array(parent) && text_to_integer(key, 0, INT32_MAX, &index)
                        ? json_array_get(parent, (size_t)index)
                        : json_object_get(parent, key);

    free(key);
    return child;
}

json_t *json_at(const json_t *root, const char *pointer)
{
    while (root && *pointer == '/') {
        size_t length = strcspn(++pointer, "/");

        root = child_at(root, pointer, length);
        pointer += length;
    }
    return *pointer ? NULL : (json_t *)root;
}

void json_pointer_append(struct buf *pointer, const char *key)
{
    buf_append_char(pointer, '/');
    for (; *key; key++) {
        if (*key == '~' || *key == '/')
            buf_append_text(pointer, *key == '~' ? "~0" : "~1");
        else
            buf_append_char(pointer, *key);
    }
}

void json_pointer_append_place(struct buf *pointer, const struct json_place *place)
{
    if (!place)
        return;
    json_pointer_append_place(pointer, place->outer);
    if (place->name)
        json_pointer_append(pointer, place->name);
    else
        buf_printf(pointer, "/%zu", place->index);
}

bool json_array_has_text(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (text_equal(json_string_value(json_array_get(array, i)), text))
            return true;
    }
    return false;
}

json_t *json_texts(const struct strlist *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_text(list->items[i]));
    return array;
}

void json_texts_to_list(const json_t *array, struct strlist *list)
{
    size_t index;
    json_t *text;

    json_array_foreach (array, index, text) {
        if (json_is_string(text))
            strlist_add(list, json_string_value(text));
    }
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();

    json_t *string = json_string(text);

    if (!string) {
        char *valid = text_to_utf8(text, strlen(text));

        string = json_string(valid);
        free(valid);
    }
    return string;
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_text(text));
}

json_t *json_ensure_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static int append_chunk(const char *bytes, size_t length, void *out)
{
    return buf_append(out, bytes, length) ? 0 : -1;
}

bool json_append_to(struct buf *out, const json_t *value, size_t flags)
{
    return json_dump_callback(value, append_chunk, out, flags | JSON_ENCODE_ANY) == 0;
}

char *json_compact(const json_t *value)
{
    struct buf text = BUF_UNBOUNDED;

    json_append_to(&text, value ? value : json_null(), JSON_COMPACT);
    return buf_take(&text);
}
