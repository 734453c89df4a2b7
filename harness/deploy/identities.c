/* Reads the identities of a target file. */
#include "harness/deploy/credential.h"
#include "harness/deploy/reader.h"

#define MAX_IDENTITIES 2

static bool read_oauth(struct reader *reader, const char *pointer, struct oauth_client *client)
{
    const char *issuer = NULL, *id = NULL, *secret = NULL, *scope = NULL, *resource = NULL;
    const char *token_url = NULL;
    const struct field fields[] = {
        {"issuer", FIELD_TEXT, &issuer, true},
        {"client_id", FIELD_TEXT, &id, true},
        {"client_secret", FIELD_TEXT, &secret, true},
        {"scope", FIELD_TEXT, &scope},
        {"resource", FIELD_TEXT, &resource},
        {"token_url", FIELD_TEXT, &token_url},
        {0},
    };

    if (!reader_section(reader, pointer, fields) ||
        (issuer && !reader_origin(reader, pointer_below(pointer, "issuer").text, issuer)) ||
        (token_url && !reader_origin(reader, pointer_below(pointer, "token_url").text, token_url)))
        return false;
    *client = (struct oauth_client){optional_copy(issuer),   optional_copy(id),
                                    optional_copy(secret),   optional_copy(scope),
                                    optional_copy(resource), optional_copy(token_url)};
    deployment_keep_secret(reader->deployment, secret);
    return true;
}

static bool read_identity(struct reader *reader, const char *pointer, struct identity *identity)
{
    const char *name = NULL, *token = NULL;
    json_t *command = NULL, *oauth = NULL;
    const struct field fields[] = {
        {"name", FIELD_TEXT, &name, true}, {"headers", FIELD_MAP},
        {"token", FIELD_TEXT, &token},     {"token_command", FIELD_TEXTS, &command},
        {"oauth", FIELD_OBJECT, &oauth},   {0},
    };

    if (!reader_section(reader, pointer, fields) ||
        !reader_headers(reader, pointer_below(pointer, "headers").text, &identity->headers))
        return false;
    identity->name = xstrdup(name);
    if (!!token + !!command + !!oauth > 1)
        return refuse(reader, pointer, "takes only one of token, token_command and oauth");
    if (token && (!*token || has_control_character(token)))
        return refuse(reader, pointer_below(pointer, "token").text,
                      "is empty or holds a line break or control character");
    if (command && json_array_size(command) == 0)
        return refuse(reader, pointer_below(pointer, "token_command").text, "names no program");
    if (!token && !command && !oauth)
        return true;
    identity->credential = xcalloc(1, sizeof(*identity->credential));
    identity->credential->token = optional_copy(token);
    deployment_keep_secret(reader->deployment, token);
    json_texts_to_list(command, &identity->credential->command);
    return read_oauth(reader, pointer_below(pointer, "oauth").text, &identity->credential->oauth);
}

bool reader_identities(struct reader *reader, const json_t *identities)
{
    struct deployment *deployment = reader->deployment;
    size_t count = json_array_size(identities);

    deployment->identities = xcalloc(MAX_IDENTITIES, sizeof(*deployment->identities));
    if (count > MAX_IDENTITIES)
        return refuse(reader, "/identities", "takes one or two identities");
    deployment->identity_count = count ? count : 1;
    if (count == 0)
        deployment->identities[0].name = xstrdup("the scan");
    return (count < 1 || read_identity(reader, "/identities/0", &deployment->identities[0])) &&
           (count < 2 || read_identity(reader, "/identities/1", &deployment->identities[1]));
}
