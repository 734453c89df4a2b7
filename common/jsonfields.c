/* Reads an object of a JSON file by a table of fields. */
#include "common/jsonfile.h"
#include "common/strlist.h"

#include <inttypes.h>
#include <string.h>

static bool is_text(const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool holds_only_text(json_t *container)
{
    const char *key;
    json_t *member;
    size_t index;

    json_array_foreach (container, index, member) {
        if (!is_text(member))
            return false;
    }
    json_object_foreach (container, key, member) {
        if (!is_text(member))
            return false;
    }
    return true;
}

/* What the value should have been, or NULL if it is. */
static const char *wrong_type(enum field_type type, json_t *value)
{
    switch (type) {
    case FIELD_TEXT:
        return is_text(value) ? NULL : "a string, with no NUL in it";
    case FIELD_BOOLEAN:
        return json_is_boolean(value) ? NULL : "true or false";
    case FIELD_INTEGER:
        return json_is_integer(value) ? NULL : "a whole number";
    case FIELD_OBJECT:
        return json_is_object(value) ? NULL : "an object";
    case FIELD_ARRAY:
        return json_is_array(value) ? NULL : "an array";
    case FIELD_TEXTS:
        return json_is_array(value) && holds_only_text(value) ? NULL : "an array of strings";
    case FIELD_MAP:
        return json_is_object(value) && holds_only_text(value) ? NULL : "an object of strings";
    case FIELD_ANY:
        break;
    }
    return NULL;
}

static bool read_field(struct jsonfile *file, const char *place, const struct field *field,
                       json_t *value, struct error *error)
{
    const char *expected = wrong_type(field->type, value);
    int64_t number = json_integer_value(value);
    int64_t max = field->max ? field->max : INT64_MAX;

    if (expected)
        return jsonfile_fail(file, place, error, "must be %s", expected);
    if (field->type == FIELD_INTEGER && number < field->min)
        return jsonfile_fail(file, place, error, "must be at least %" PRId64, field->min);
    if (field->type == FIELD_INTEGER && number > max)
        return jsonfile_fail(file, place, error, "must be at most %" PRId64, max);

    if (!field->destination)
        return true;
    if (field->type == FIELD_TEXT)
        *(const char **)field->destination = json_string_value(value);
    else if (field->type == FIELD_BOOLEAN)
        *(bool *)field->destination = json_is_true(value);
    else if (field->type == FIELD_INTEGER)
        *(int64_t *)field->destination = number;
    else
        *(json_t **)field->destination = value;
    return true;
}

static bool refuse_key(struct jsonfile *file, const char *place, const struct field *fields,
                       struct error *error)
{
    struct strlist keys = {0};

    for (; fields->key; fields++)
        strlist_add(&keys, fields->key);

    char *known = strlist_join(&keys, ", ");

    jsonfile_fail(file, place, error, "unknown key; the keys here are %s", known);
    free(known);
    strlist_free(&keys);
    return false;
}

static bool read_member(struct jsonfile *file, const char *pointer, const struct field *fields,
                        const char *key, json_t *value, struct error *error)
{
    struct buf place = BUF_INIT(4 * KIB);
    const struct field *field = fields;

    while (field->key && strcmp(field->key, key) != 0)
        field++;
    buf_append_text(&place, pointer);
    json_pointer_append(&place, key);

    bool ok = field->key ? read_field(file, buf_text(&place), field, value, error)
                         : strcmp(key, "$schema") == 0 || strcmp(key, "$comment") == 0 ||
                               refuse_key(file, buf_text(&place), fields, error);

    buf_free(&place);
    return ok;
}

bool jsonfile_read(struct jsonfile *file, const char *pointer, const struct field *fields,
                   struct error *error)
{
    json_t *object = json_at(file->root, pointer);
    const char *key;
    json_t *value;

    if (!json_is_object(object))
        return jsonfile_fail(file, pointer, error, "must be an object");
    json_object_foreach (object, key, value) {
        if (!read_member(file, pointer, fields, key, value, error))
            return false;
    }
    for (; fields->key; fields++) {
        if (fields->required && !json_object_get(object, fields->key))
            return jsonfile_fail(file, pointer, error, "\"%s\" is missing", fields->key);
    }
    return true;
}
