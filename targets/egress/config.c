#include "targets/egress/config.h"

#include "common/file.h"
#include "common/json.h"
#include "targets/egress/allowlist.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
    POINTER_SIZE = 64
};

static void add_words(struct strlist *list, const json_t *words)
{
    for (size_t i = 0; i < json_array_size(words); i++)
        strlist_add(list, json_string_value(json_array_get(words, i)));
}

static bool is_header_name(const char *text)
{
    const char *at = text;

    while (isalnum((unsigned char)*at) || *at == '-' || *at == '_')
        at++;
    return at != text && *at == '\0';
}

static bool read_credential(struct jsonfile *file, const char *pointer,
                            struct credential_source *source, struct error *error)
{
    json_t *mint = NULL, *revoke = NULL;
    const struct field fields[] = {
        {"host", FIELD_TEXT, &source->host, .required = true},
        {"header", FIELD_TEXT, &source->header},
        {"prefix", FIELD_TEXT, &source->prefix},
        {"mint", FIELD_TEXTS, &mint, .required = true},
        {"revoke", FIELD_TEXTS, &revoke},
        {"lifetimeSeconds", FIELD_INTEGER, &source->lifetime_seconds, .min = 1, .max = 86400},
        {0},
    };
    struct error cause;

    source->lifetime_seconds = 300;
    if (!jsonfile_read(file, pointer, fields, error))
        return false;
    if (!source->prefix)
        source->prefix = source->header ? "" : "Bearer ";
    if (!source->header)
        source->header = "Authorization";
    add_words(&source->mint, mint);
    add_words(&source->revoke, revoke);

    if (!host_pattern_check(source->host, &cause))
        return jsonfile_fail(file, pointer, error, "%s", cause.text);
    if (source->host[0] == '*' && source->host[1] != '.')
        return jsonfile_fail(file, pointer, error, "a credential cannot be for every host");
    if (!is_header_name(source->header) || strpbrk(source->prefix, "\r\n"))
        return jsonfile_fail(file, pointer, error,
                             "\"header\" and \"prefix\" make no valid header");
    return source->mint.count > 0 ||
           jsonfile_fail(file, pointer, error, "\"mint\" must name a command");
}

static bool read_lists(struct egress_config *config, const json_t *ranges,
                       const json_t *credentials, struct error *error)
{
    char pointer[POINTER_SIZE];

    for (size_t i = 0; i < json_array_size(ranges); i++) {
        snprintf(pointer, sizeof(pointer), "/privateRanges/%zu", i);
        if (!range_parse(json_string_value(json_array_get(ranges, i)),
                         ARRAY_PUSH(config->private_ranges, config->private_range_count)))
            return jsonfile_fail(&config->file, pointer, error,
                                 "must be an address, or a range such as 10.1.0.0/16");
    }
    for (size_t i = 0; i < json_array_size(credentials); i++) {
        snprintf(pointer, sizeof(pointer), "/credentials/%zu", i);
        if (!read_credential(&config->file, pointer,
                             ARRAY_PUSH(config->credentials, config->credential_count), error))
            return false;
    }
    return true;
}

static bool set_ca_file(struct egress_config *config, const char *name, struct error *error)
{
    char *folder = file_parent(config->file.name);

    config->ca_file = name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
    free(folder);
    return access(config->ca_file, R_OK) == 0 ||
           jsonfile_fail(&config->file, "/caFile", error, "cannot read %s", config->ca_file);
}

bool egress_config_load(struct egress_config *config, const char *path, struct error *error)
{
    json_t *ranges = NULL, *credentials = NULL;
    const char *ca_file = NULL;
    const struct field fields[] = {
        {"schema", FIELD_ANY},
        {"caFile", FIELD_TEXT, &ca_file},
        {"privateRanges", FIELD_TEXTS, &ranges},
        {"credentials", FIELD_ARRAY, &credentials},
        {"timeoutSeconds", FIELD_INTEGER, &config->timeout_seconds, .min = 1, .max = 3600},
        {"maxBodyBytes", FIELD_INTEGER, &config->max_body_bytes, .min = 1, .max = 1 << 30},
        {"maxRequests", FIELD_INTEGER, &config->max_requests, .min = 1, .max = 1000000},
        {0},
    };

    *config = (struct egress_config){
        .timeout_seconds = 30, .max_body_bytes = 16 << 20, .max_requests = 1000};
    return !path || (jsonfile_load(&config->file, path, error) &&
                     jsonfile_check_version(&config->file, 1, error) &&
                     jsonfile_read(&config->file, "", fields, error) &&
                     read_lists(config, ranges, credentials, error) &&
                     (!ca_file || set_ca_file(config, ca_file, error)));
}

void egress_config_free(struct egress_config *config)
{
    for (size_t i = 0; i < config->credential_count; i++) {
        strlist_free(&config->credentials[i].mint);
        strlist_free(&config->credentials[i].revoke);
    }
    free(config->credentials);
    free(config->private_ranges);
    free(config->ca_file);
    jsonfile_free(&config->file);
}
