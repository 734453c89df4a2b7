/* The config's "auth". */
#include "targets/gateway/auth/auth.h"
#include "common/file.h"
#include "common/json.h"
#include "common/text.h"
#include "targets/gateway/auth/jwt.h"
#include "targets/gateway/config/reader.h"

#include <string.h>

enum {
    MIN_TOKEN = 16
};

bool scope_is_known(const char *scope)
{
    return text_starts_with(scope, "tools:") || text_equal(scope, "resources") ||
           text_equal(scope, "prompts") || text_equal(scope, "*");
}

static bool check_scopes(struct reader *reader, const char *key, const json_t *scopes)
{
    for (size_t i = 0; i < json_array_size(scopes); i++) {
        const char *scope = json_string_value(json_array_get(scopes, i));

        if (!scope ||
            !(scope_is_known(scope) || json_object_get(reader->config->scope_names, scope)))
            return reader_refuse(reader, key, "a scope is tools:GLOB, resources, prompts or *");
    }
    return json_is_array(scopes) || reader_refuse(reader, key, "must be an array of scopes");
}

static bool read_token_file(struct reader *reader, const char *path, struct token_config *token)
{
    struct buf text = BUF_INIT(AUTH_MAX_TOKEN);
    struct error cause;
    bool ok =
        reader_path(reader, "tokenFile", &path) &&
        (file_read_text(path, &text, &cause) || reader_refuse(reader, "tokenFile", cause.text));

    while (text.length > 0 && strchr(" \t\n", text.data[text.length - 1]))
        buf_truncate(&text, text.length - 1);
    token->token = reader_keep(reader, buf_take(&text));
    json_array_append_new(reader->config->secrets, json_text(token->token));
    return ok;
}

static bool read_token(struct reader *reader, size_t index)
{
    struct config *config = reader->config;
    struct token_config *token = ARRAY_PUSH(config->tokens, config->token_count);
    const char *pointer = reader_keep(reader, xasprintf("/auth/tokens/%zu", index));
    const char *path = NULL;
    const struct field fields[] = {{"user", FIELD_TEXT, &token->user, true},
                                   {"token", FIELD_TEXT},
                                   {"tokenFile", FIELD_TEXT, &path},
                                   {"scopes", FIELD_TEXTS, &token->scopes},
                                   {0}};
    json_t *text = json_object_get(json_at(config->file.root, pointer), "token");

    token->scopes = config->everything;
    if (!reader_enter(reader, pointer, fields) || !reader_secret(reader, "token", text))
        return false;
    if (!*token->user)
        return reader_refuse(reader, "user", "must not be empty");
    if (!text == !path)
        return reader_refuse(reader, "", "needs one of \"token\" and \"tokenFile\"");
    token->token = json_string_value(text);
    if (path && !read_token_file(reader, path, token))
        return false;
    if (strlen(token->token) < MIN_TOKEN || !made_of(token->token, NAME_CHARACTERS ".~+/="))
        return reader_refuse(reader, path ? "tokenFile" : "token",
                             "a token needs 16 or more letters, digits or characters of -._~+/=");
    for (size_t i = 0; i < index; i++)
        if (text_equal(config->tokens[i].token, token->token))
            return reader_refuse(reader, "", "has the same token as an earlier entry");
    return check_scopes(reader, "scopes", token->scopes);
}

static bool read_jwt(struct reader *reader, struct jwt_config *jwt)
{
    const struct field fields[] = {
        {"issuer", FIELD_TEXT, &jwt->issuer, true},
        {"audience", FIELD_TEXT, &jwt->audience, true},
        {"algorithm", FIELD_TEXT, &jwt->algorithm, true},
        {"keyFile", FIELD_TEXT, &jwt->key_file},
        {"jwksFile", FIELD_TEXT, &jwt->jwks_file},
        {"jwksUrl", FIELD_TEXT, &jwt->jwks_url},
        {"leewaySeconds", FIELD_INTEGER, &jwt->leeway_seconds, .max = 300},
        {0}};

    jwt->leeway_seconds = 5;
    if (!reader_enter(reader, "/auth/jwt", fields))
        return false;
    if (!*jwt->issuer || !*jwt->audience)
        return reader_refuse(reader, *jwt->issuer ? "audience" : "issuer", "must not be empty");
    if (!jwt_algorithm(jwt->algorithm))
        return reader_refuse(reader, "algorithm", "must be one of " JWT_ALGORITHMS);
    if (!!jwt->key_file + !!jwt->jwks_file + !!jwt->jwks_url != 1)
        return reader_refuse(reader, "", "needs one of \"keyFile\", \"jwksFile\" and \"jwksUrl\"");
    return reader_path(reader, "keyFile", &jwt->key_file) &&
           reader_path(reader, "jwksFile", &jwt->jwks_file) &&
           reader_url(reader, "jwksUrl", jwt->jwks_url, false);
}

bool reader_auth_section(struct reader *reader, struct config *config)
{
    json_t *tokens = NULL;
    json_t *jwt = NULL;
    json_t *names = NULL;
    const struct field fields[] = {{"tokens", FIELD_ARRAY, &tokens},
                                   {"jwt", FIELD_OBJECT, &jwt},
                                   {"scopes", FIELD_OBJECT, &names},
                                   {0}};
    const char *name;
    json_t *scopes;

    if (!reader_enter(reader, "/auth", fields))
        return false;
    if (json_array_size(tokens) == 0 && !jwt)
        return reader_refuse(reader, "",
                             "needs \"tokens\" or \"jwt\": authentication is never off");
    json_object_foreach (names, name, scopes)
        if (!check_scopes(reader, reader_keep(reader, xasprintf("scopes/%s", name)), scopes))
            return false;
    config->scope_names = names;
    for (size_t i = 0; i < json_array_size(tokens); i++)
        if (!read_token(reader, i))
            return false;
    return !jwt || read_jwt(reader, &config->jwt);
}
