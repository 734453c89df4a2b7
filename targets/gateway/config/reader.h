/* What the sections of the configuration share while they are read. */
#ifndef TARGETS_GATEWAY_CONFIG_READER_H
#define TARGETS_GATEWAY_CONFIG_READER_H

#include "targets/gateway/config/config.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct reader {
    struct config *config;
    struct error *error;
    char section[64]; /* a JSON Pointer */
};

/* Makes `pointer` the current section and reads it. */
bool reader_enter(struct reader *reader, const char *pointer, const struct field *fields);

/* The rest concern a key of the current section ("" for the section itself), and accept an absent
 * value. */
bool reader_refuse(struct reader *reader, const char *key, const char *cause);
bool reader_path(struct reader *reader, const char *key, const char **path);
bool reader_seconds(struct reader *reader, const char *key, int64_t *milliseconds);
bool reader_url(struct reader *reader, const char *key, const char *url, bool allow_plain);

/* These expand ${NAME} in place, and note the secrets among the values. */
bool reader_secret(struct reader *reader, const char *key, json_t *text);
bool reader_header_map(struct reader *reader, const json_t *headers);
bool reader_environment(struct reader *reader, const json_t *env, const json_t *inherited);

const char *reader_keep(struct reader *reader, char *text);
bool made_of(const char *text, const char *characters);
bool address_is_loopback(const char *host);

bool reader_auth_section(struct reader *reader, struct config *config);
bool reader_upstream_section(struct reader *reader, size_t index, bool alone);

#endif
