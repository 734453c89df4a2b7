#include "harness/deploy/reader.h"

#include "harness/deploy/credential.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define HEADER_NAME_CHARACTERS                                                                     \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

struct pointer pointer_below(const char *pointer, const char *key)
{
    struct pointer joined;
    snprintf(joined.text, sizeof(joined.text), "%s/%s", pointer, key);
    return joined;
}

char *optional_copy(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

bool has_control_character(const char *text)
{
    while (*text && (*text == '\t' || !iscntrl((unsigned char)*text)))
        text++;
    return *text != '\0';
}

bool reader_section(struct reader *reader, const char *pointer, const struct field *fields)
{
    return !json_at(reader->file.root, pointer) ||
           jsonfile_read(&reader->file, pointer, fields, reader->error);
}

bool reader_origin(struct reader *reader, const char *pointer, const char *url)
{
    char *origin = http_origin(url);
    bool ok = origin && (strncasecmp(url, "https://", strlen("https://")) == 0 ||
                         strncasecmp(url, "http://", strlen("http://")) == 0);

    if (ok)
        strlist_add_unique(&reader->deployment->origins, origin);
    free(origin);
    return ok || refuse(reader, pointer, "must be a URL that starts with https:// or http://");
}

bool reader_headers(struct reader *reader, const char *pointer, struct strlist *headers)
{
    const char *name;
    json_t *value;

    json_object_foreach (json_at(reader->file.root, pointer), name, value) {
        const char *text = json_string_value(value);
        if (!*name || name[strspn(name, HEADER_NAME_CHARACTERS)])
            return refuse(reader, pointer, "\"%s\" is not the name of a header", name);
        if (has_control_character(text))
            return refuse(reader, pointer,
                          "the value of %s holds a line break or control character", name);
        if (credential_is_header(name))
            deployment_keep_secret(reader->deployment, text);
        strlist_addf(headers, "%s: %s", name, text);
    }
    return true;
}
