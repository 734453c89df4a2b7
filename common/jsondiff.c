#include "common/jsondiff.h"

#include "common/text.h"

static void add_line(char sign, const struct buf *pointer, const json_t *value, struct buf *out)
{
    if (!value)
        return;

    char *text = json_compact(value);
    char *line = xasprintf("%s%s%s", buf_text(pointer), pointer->length ? ": " : "", text);
    char *printable = text_printable(line);

    buf_printf(out, "%c %s\n", sign, printable);
    free(printable);
    free(line);
    free(text);
}

static void compare(const json_t *before, const json_t *after, struct buf *pointer, struct buf *out)
{
    if (!json_is_object(before) || !json_is_object(after)) {
        if (!json_equal(before, after)) {
            add_line('-', pointer, before, out);
            add_line('+', pointer, after, out);
        }
        return;
    }

    json_t *keys = json_copy((json_t *)before), *value;
    size_t outer = pointer->length;
    const char *key;

    json_object_update(keys, (json_t *)after);
    json_object_foreach (keys, key, value) {
        json_pointer_append(pointer, key);
        compare(json_object_get(before, key), json_object_get(after, key), pointer, out);
        buf_truncate(pointer, outer);
    }
    json_decref(keys);
}

void json_diff(const json_t *before, const json_t *after, struct buf *out)
{
    struct buf pointer = BUF_INIT(KIB);

    compare(before, after, &pointer, out);
    buf_free(&pointer);
}
