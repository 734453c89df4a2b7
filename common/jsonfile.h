/* JSON files that people write: a BOM, UTF-16, CRLF, comments and trailing commas all read like a
 * clean file, a duplicate key is refused, and every error names the file, the line and the cause.
 */
#ifndef COMMON_JSONFILE_H
#define COMMON_JSONFILE_H

#include "common/error.h"
#include "common/json.h"

#define JSONFILE_LIMIT (64 * MIB)

struct jsonfile {
    char *name;
    json_t *root;
    char *text;    /* as parsed: comments are blanked, so positions still hold */
    json_t *lines; /* JSON Pointer to line number, made on first use */
};

bool jsonfile_load(struct jsonfile *file, const char *path, struct error *error);
bool jsonfile_parse(struct jsonfile *file, const char *name, const char *bytes, size_t length,
                    struct error *error);
void jsonfile_free(struct jsonfile *file);

/* The line of the value at `pointer`, or of its nearest ancestor that exists. */
int jsonfile_line(struct jsonfile *file, const char *pointer);
/* Sets the error to "FILE:LINE: POINTER: CAUSE" and returns false. */
PRINTF_LIKE(4)
bool jsonfile_fail(struct jsonfile *file, const char *pointer, struct error *error,
                   const char *format, ...);

enum field_type {
    FIELD_TEXT,    /* const char *, with no NUL inside */
    FIELD_BOOLEAN, /* bool */
    FIELD_INTEGER, /* int64_t, from `min` to `max`; with neither set, any that is not negative */
    FIELD_OBJECT,  /* json_t * */
    FIELD_ARRAY,   /* json_t * */
    FIELD_TEXTS,   /* json_t *: an array of strings */
    FIELD_MAP,     /* json_t *: an object of strings */
    FIELD_ANY,     /* json_t * */
};

struct field {
    const char *key;
    enum field_type type;
    void *destination; /* borrows from the file; untouched if the key is absent; may be NULL */
    bool required;
    int64_t min;
    int64_t max;
};

/* Reads the object at `pointer` by a table that ends with {0}. Any other key is an error, except
 * "$schema" and "$comment". */
bool jsonfile_read(struct jsonfile *file, const char *pointer, const struct field *fields,
                   struct error *error);
/* Requires "schema" at the top, from 1 to `newest`. */
bool jsonfile_check_version(struct jsonfile *file, int newest, struct error *error);
/* Indented, and written whole or not at all. */
bool jsonfile_save(const char *path, const json_t *root, unsigned mode, struct error *error);

#endif
