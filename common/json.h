/* Conveniences over jansson. Every getter takes NULL or a value of the wrong type. */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include "common/buf.h"
#include "common/strlist.h"

#include <jansson.h>

/* The string under `key`, or NULL. */
const char *json_get_text(const json_t *object, const char *key);
const char *json_get_text_or(const json_t *object, const char *key, const char *fallback);
json_int_t json_get_integer(const json_t *object, const char *key, json_int_t fallback);
/* The value at a JSON Pointer (RFC 6901), borrowed, or NULL. */
json_t *json_at(const json_t *root, const char *pointer);
/* Appends "/" and the key, escaped. */
void json_pointer_append(struct buf *pointer, const char *key);

/* Where a value lies, as a chain on the stack: no pointer is spelled out until one is needed. */
struct json_place {
    const struct json_place *outer; /* NULL at the top */
    const char *name;               /* NULL for an item of an array */
    size_t index;
    unsigned depth; /* for a walk that limits it */
};

void json_pointer_append_place(struct buf *pointer, const struct json_place *place);

bool json_array_has_text(const json_t *array, const char *text);
/* Adds the strings of an array to the list. */
void json_texts_to_list(const json_t *array, struct strlist *list);
json_t *json_texts(const struct strlist *list);

/* A string from any bytes: what is not UTF-8 becomes U+FFFD. NULL gives JSON null. */
json_t *json_text(const char *text);
/* Sets `key` to json_text(text), or does nothing if `text` is NULL. */
void json_set_text(json_t *object, const char *key, const char *text);
/* The object under `key`, borrowed; made if there is none. */
json_t *json_ensure_object(json_t *object, const char *key);

/* One line. The caller frees it. */
NEVER_NULL char *json_compact(const json_t *value);
bool json_append_to(struct buf *out, const json_t *value, size_t flags);

#endif
