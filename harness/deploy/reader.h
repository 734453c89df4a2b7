/* What the readers of a target file's sections share. */
#ifndef HARNESS_DEPLOY_READER_H
#define HARNESS_DEPLOY_READER_H

#include "common/jsonfile.h"
#include "harness/deploy/deployment.h"

struct reader {
    struct jsonfile file;
    struct deployment *deployment;
    struct error *error;
};

#define refuse(reader, pointer, ...)                                                               \
    jsonfile_fail(&(reader)->file, pointer, (reader)->error, __VA_ARGS__)

struct pointer {
    char text[64];
};

struct pointer pointer_below(const char *pointer, const char *key);
char *optional_copy(const char *text);
bool has_control_character(const char *text);
/* An object that is absent has no faults. */
bool reader_section(struct reader *reader, const char *pointer, const struct field *fields);
bool reader_origin(struct reader *reader, const char *pointer, const char *url);
bool reader_headers(struct reader *reader, const char *pointer, struct strlist *headers);
bool reader_identities(struct reader *reader, const json_t *identities);

#endif
