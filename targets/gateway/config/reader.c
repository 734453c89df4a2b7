#include "targets/gateway/config/reader.h"

#include "common/json.h"
#include "common/placeholders.h"
#include "common/text.h"
#include "targets/gateway/http/fetch.h"
#include "targets/gateway/output/redact.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

enum {
    WEEK_SECONDS = 604800
};

bool reader_enter(struct reader *reader, const char *pointer, const struct field *fields)
{
    snprintf(reader->section, sizeof(reader->section), "%s", pointer);
    return jsonfile_read(&reader->config->file, pointer, fields, reader->error);
}

bool reader_refuse(struct reader *reader, const char *key, const char *cause)
{
    char *pointer = xasprintf("%s%s%s", reader->section, *key ? "/" : "", key);

    jsonfile_fail(&reader->config->file, pointer, reader->error, "%s", cause);
    free(pointer);
    return false;
}

const char *reader_keep(struct reader *reader, char *text)
{
    strlist_add_owned(&reader->config->texts, text);
    return text;
}

bool reader_path(struct reader *reader, const char *key, const char **path)
{
    if (*path && !**path)
        return reader_refuse(reader, key, "must not be empty");
    if (*path && **path != '/')
        *path = reader_keep(reader, xasprintf("%s/%s", reader->config->directory, *path));
    return true;
}

bool reader_seconds(struct reader *reader, const char *key, int64_t *milliseconds)
{
    const json_t *value = json_object_get(json_at(reader->config->file.root, reader->section), key);
    double seconds = json_number_value(value);

    if (value && (seconds <= 0 || seconds > WEEK_SECONDS))
        return reader_refuse(reader, key, "must be a number of seconds above 0, at most a week");
    if (value)
        *milliseconds = (int64_t)(seconds * 1000 + 0.999);
    return true;
}

bool made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

bool address_is_loopback(const char *host)
{
    struct in6_addr six;
    struct in_addr four;

    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> 24 == 127;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six);
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

bool reader_url(struct reader *reader, const char *key, const char *url, bool allow_plain)
{
    if (!url)
        return true;

    char *host = url_part(url, CURLUPART_HOST);
    char *user = url_part(url, CURLUPART_USER);
    bool plain = text_starts_with(url, "http://");
    const char *cause = NULL;

    if (!host || (!plain && !text_starts_with(url, "https://")) || strpbrk(url, "\"\\"))
        cause = "must be an http: or https: URL";
    else if (user)
        cause = "must not hold a user or password; send credentials as headers";
    else if (plain && !allow_plain && !address_is_loopback(host))
        cause = "plain http: is only for loopback; use https:";
    free(host);
    free(user);
    return !cause || reader_refuse(reader, key, cause);
}

static void note_secret(struct reader *reader, const char *value)
{
    if (value)
        json_array_append_new(reader->config->secrets, json_text(value));
}

/* A path that is passed by variable, such as ${HOME}, is no secret. */
static void note_variables(struct reader *reader, const char *text)
{
    while ((text = strstr(text, "${"))) {
        text += 2;

        char *name = xstrndup(text, strcspn(text, "}"));
        const char *value = getenv(name);

        if (value && (*value != '/' || redact_names_secret(name)))
            note_secret(reader, value);
        free(name);
    }
}

static bool expand(struct reader *reader, const char *key, json_t *text)
{
    struct error cause;
    char *expanded = placeholders_expand_environment(json_string_value(text), &cause);
    bool ok = false;

    note_variables(reader, json_string_value(text));
    if (!expanded)
        reader_refuse(reader, key, cause.text);
    else if (!*expanded && json_string_length(text) > 0)
        reader_refuse(reader, key, "the variable is empty");
    else if (json_string_set(text, expanded) != 0)
        reader_refuse(reader, key, "the variable does not hold UTF-8 text");
    else
        ok = true;
    free(expanded);
    return ok;
}

bool reader_secret(struct reader *reader, const char *key, json_t *text)
{
    if (text && !expand(reader, key, text))
        return false;
    note_secret(reader, json_string_value(text));
    return true;
}

static bool read_map(struct reader *reader, const char *key, const json_t *map,
                     const char *(*objection)(const char *name, const char *value))
{
    const char *name;
    json_t *value;

    json_object_foreach ((json_t *)map, name, value) {
        const char *place = reader_keep(reader, xasprintf("%s/%s", key, name));

        if (!expand(reader, place, value))
            return false;

        const char *text = json_string_value(value);
        const char *cause = objection(name, text);
        const char *after_scheme = strrchr(text, ' ');

        if (cause)
            return reader_refuse(reader, place, cause);
        if (redact_names_secret(name))
            note_secret(reader,
                        after_scheme && text_equal(key, "headers") ? after_scheme + 1 : text);
    }
    return true;
}

static const char *header_objection(const char *name, const char *value)
{
    if (!header_name_valid(name))
        return "is not a header's name";
    if (strncasecmp(name, "mcp-", 4) == 0 || strncasecmp(name, "content-", 8) == 0 ||
        strcasecmp(name, "transfer-encoding") == 0)
        return "the gateway sets this header itself";
    return header_value_valid(value) ? NULL : "holds a control character";
}

static const char *variable_objection(const char *name, const char *value)
{
    (void)value;
    return *name && !strchr(name, '=') ? NULL : "is not a variable's name";
}

bool reader_header_map(struct reader *reader, const json_t *headers)
{
    return read_map(reader, "headers", headers, header_objection);
}

bool reader_environment(struct reader *reader, const json_t *env, const json_t *inherited)
{
    for (size_t i = 0; i < json_array_size(inherited); i++) {
        const char *name = json_string_value(json_array_get(inherited, i));

        if (variable_objection(name, NULL))
            return reader_refuse(reader, "inheritEnv", "must hold names of variables");
        if (redact_names_secret(name))
            note_secret(reader, getenv(name));
    }
    return read_map(reader, "env", env, variable_objection);
}
