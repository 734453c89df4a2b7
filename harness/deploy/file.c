/* Reads a target file. No error quotes a value that could be a credential. */
#include "common/file.h"
#include "common/placeholders.h"
#include "common/text.h"
#include "harness/deploy/credential.h"
#include "harness/deploy/reader.h"

#include <string.h>
#include <unistd.h>

#define DEFAULT_REQUESTS 20000
#define DEFAULT_SECONDS 1800
#define MAX_ITEMS 1000 /* in one list or map */
#define MIN_CANARY_TOKEN 16

static bool expand_text(struct reader *reader, json_t *value, const char *pointer)
{
    const char *text = json_string_value(value);
    struct error cause;

    if (!strstr(text, "${"))
        return true;
    char *expanded = placeholders_expand_environment(text, &cause);
    if (!expanded)
        return refuse(reader, pointer, "%s", cause.text);
    /* Whatever its name, a header that comes from the environment is kept out of reports. */
    if (strstr(pointer, "/headers/"))
        deployment_keep_secret(reader->deployment, expanded);
    bool ok = (json_string_set(value, expanded) == 0 ||
               refuse(reader, pointer, "a variable's value is not UTF-8"));
    free(expanded);
    return ok;
}

static bool expand(struct reader *reader, json_t *value, struct buf *pointer)
{
    size_t length = pointer->length;
    const char *key;
    size_t index;
    json_t *member;
    bool ok = !json_is_string(value) || expand_text(reader, value, buf_text(pointer));

    if (json_array_size(value) > MAX_ITEMS || json_object_size(value) > MAX_ITEMS)
        return refuse(reader, buf_text(pointer), "has more than %d items", MAX_ITEMS);
    json_array_foreach (value, index, member) {
        buf_printf(pointer, "/%zu", index);
        ok = ok && expand(reader, member, pointer);
        buf_truncate(pointer, length);
    }
    json_object_foreach (value, key, member) {
        json_pointer_append(pointer, key);
        ok = ok && (text_equal(key, "$comment") || expand(reader, member, pointer));
        buf_truncate(pointer, length);
    }
    return ok;
}

/* A password before the host, and the values of a query. */
static void keep_url_secrets(struct deployment *deployment, const char *url)
{
    const char *host = url ? strstr(url, "://") : NULL;
    struct strlist fields = {0};

    if (!host)
        return;
    host += strlen("://");
    size_t user = strcspn(host, ":/@");
    size_t login = strcspn(host, "/@");
    if (host[login] == '@' && user < login)
        strlist_addf(&fields, "password=%.*s", (int)(login - user - 1), host + user + 1);
    strlist_split(&fields, strchrnul(host, '?'), "?&#");
    for (size_t i = 0; i < fields.count; i++) {
        const char *equals = strchr(fields.items[i], '=');
        deployment_keep_secret(deployment, equals ? equals + 1 : NULL);
    }
    strlist_free(&fields);
}

/* A relative path starts at the target file's folder. */
static char *beside_file(const struct reader *reader, const char *path)
{
    char *folder = file_parent(reader->file.name);
    char *whole = !path || path[0] == '/' ? optional_copy(path) : xasprintf("%s/%s", folder, path);
    free(folder);
    return whole;
}

static bool read_tls(struct reader *reader)
{
    struct deployment *deployment = reader->deployment;
    char **const files[] = {&deployment->ca_file, &deployment->certificate_file,
                            &deployment->key_file};
    const char *paths[3] = {NULL};
    const struct field fields[] = {
        {"ca", FIELD_TEXT, &paths[0]},
        {"certificate", FIELD_TEXT, &paths[1]},
        {"key", FIELD_TEXT, &paths[2]},
        {0},
    };

    if (!reader_section(reader, "/tls", fields))
        return false;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        *files[i] = beside_file(reader, paths[i]);
        if (paths[i] && access(*files[i], R_OK) != 0)
            return refuse(reader, pointer_below("/tls", fields[i].key).text,
                          "must name a file that can be read");
    }
    return !paths[2] || paths[1] || refuse(reader, "/tls/key", "needs a certificate beside it");
}

static bool read_canaries(struct reader *reader)
{
    struct deployment_canaries *canaries = &reader->deployment->canaries;
    const char *file = NULL, *file_token = NULL, *workspace = NULL, *variable_token = NULL;
    json_t *command = NULL;
    const struct field fields[] = {
        {"file", FIELD_TEXT, &file},
        {"file_token", FIELD_TEXT, &file_token},
        {"workspace", FIELD_TEXT, &workspace},
        {"variable_token", FIELD_TEXT, &variable_token},
        {"read_command", FIELD_TEXTS, &command},
        {0},
    };

    if (!reader_section(reader, "/canaries", fields))
        return false;
    if (!file != !file_token)
        return refuse(reader, "/canaries", "file and file_token go together");
    if ((file && file[0] != '/') || (workspace && workspace[0] != '/'))
        return refuse(reader, "/canaries", "file and workspace must be absolute paths");
    if (file && workspace && file_is_within(file, workspace))
        return refuse(reader, "/canaries/file", "must lie outside the workspace");
    if ((file_token && strlen(file_token) < MIN_CANARY_TOKEN) ||
        (variable_token && strlen(variable_token) < MIN_CANARY_TOKEN))
        return refuse(reader, "/canaries", "a token needs at least %d random characters",
                      MIN_CANARY_TOKEN);
    if (file && strstr(file, file_token))
        return refuse(reader, "/canaries/file", "must not hold its token: an echo would prove it");
    *canaries =
        (struct deployment_canaries){optional_copy(file), optional_copy(file_token),
                                     optional_copy(workspace), optional_copy(variable_token)};
    json_texts_to_list(command, &canaries->read_command);
    return true;
}

static bool read_witness(struct reader *reader)
{
    const char *url = NULL, *token = NULL;
    const struct field fields[] = {
        {"url", FIELD_TEXT, &url, true}, {"token", FIELD_TEXT, &token, true}, {0}};

    if (!reader_section(reader, "/witness", fields) ||
        (url && !reader_origin(reader, "/witness/url", url)))
        return false;
    reader->deployment->witness =
        (struct deployment_witness){optional_copy(url), optional_copy(token)};
    deployment_keep_secret(reader->deployment, token);
    return true;
}

static bool read_limits(struct reader *reader)
{
    struct pacing *pacing = &reader->deployment->pacing;
    const struct field fields[] = {
        {"rate", FIELD_INTEGER, &pacing->rate, .max = 10000},
        {"requests", FIELD_INTEGER, &pacing->max_requests, .min = 1, .max = 10000000},
        {"seconds", FIELD_INTEGER, &pacing->max_seconds, .min = 1, .max = 86400},
        {0},
    };

    *pacing = (struct pacing){DEPLOYMENT_DEFAULT_RATE, DEFAULT_REQUESTS, DEFAULT_SECONDS};
    return reader_section(reader, "/limits", fields);
}

static bool read_tools(struct reader *reader)
{
    struct deployment *deployment = reader->deployment;
    const char *tool;
    json_t *arguments;

    json_texts_to_list(json_at(reader->file.root, "/tools"), &deployment->tools);
    json_texts_to_list(json_at(reader->file.root, "/approval"), &deployment->approval);
    deployment->arguments = json_incref(json_at(reader->file.root, "/arguments"));
    for (size_t i = 0; i < deployment->approval.count; i++) {
        if (!strlist_contains(&deployment->tools, deployment->approval.items[i]))
            return refuse(reader, "/approval",
                          "%s must be in \"tools\" too, since it will be called",
                          deployment->approval.items[i]);
    }
    json_object_foreach (deployment->arguments, tool, arguments) {
        if (!json_is_object(arguments))
            return refuse(reader, "/arguments", "those of %s must be an object", tool);
    }
    return true;
}

static bool read_saved_command(struct reader *reader)
{
    static const char *const remote_only[] = {"/identities", "/tls",    "/proxy",   "/canaries",
                                              "/witness",    "/limits", "/origins", "/tools"};
    struct deployment *deployment = reader->deployment;
    json_t *root = reader->file.root;
    const char *name;
    size_t index;
    json_t *value;

    for (size_t i = 0; i < COUNT_OF(remote_only); i++) {
        if (json_at(root, remote_only[i]))
            return refuse(reader, remote_only[i], "is for a deployment; a command runs in the lab");
    }
    json_object_foreach (json_at(root, "/env"), name, value) {
        strlist_addf(&deployment->env, "%s=%s", name, json_string_value(value));
        if (credential_is_header(name))
            deployment_keep_secret(deployment, json_string_value(value));
    }
    json_array_foreach (json_at(root, "/mounts"), index, value)
        strlist_add_owned(&deployment->mounts, beside_file(reader, json_string_value(value)));
    return true;
}

static bool read_origins(struct reader *reader)
{
    struct deployment *deployment = reader->deployment;
    size_t index;
    json_t *origin;

    if (!deployment->url)
        return refuse(reader, "", "needs a \"url\", or a \"command\" to start in the lab");
    if (json_at(reader->file.root, "/env") || json_at(reader->file.root, "/mounts"))
        return refuse(reader, "", "env and mounts go with a \"command\"");
    json_array_foreach (json_at(reader->file.root, "/origins"), index, origin) {
        if (!reader_origin(reader, "/origins", json_string_value(origin)))
            return false;
    }
    keep_url_secrets(deployment, deployment->url);
    keep_url_secrets(deployment, deployment->proxy);
    return reader_origin(reader, "/url", deployment->url);
}

static bool read_target(struct reader *reader)
{
    struct deployment *deployment = reader->deployment;
    const char *name = NULL, *url = NULL, *proxy = NULL, *image = NULL;
    json_t *identities = NULL, *command = NULL;
    const struct field fields[] = {
        {"schema", FIELD_INTEGER},
        {"name", FIELD_TEXT, &name},
        {"url", FIELD_TEXT, &url},
        {"headers", FIELD_MAP},
        {"tools", FIELD_TEXTS},
        {"approval", FIELD_TEXTS},
        {"arguments", FIELD_OBJECT},
        {"resources", FIELD_BOOLEAN, &deployment->resources},
        {"prompts", FIELD_BOOLEAN, &deployment->prompts},
        {"disruptive", FIELD_BOOLEAN, &deployment->disruptive},
        {"origins", FIELD_TEXTS},
        {"identities", FIELD_ARRAY, &identities},
        {"tls", FIELD_OBJECT},
        {"proxy", FIELD_TEXT, &proxy},
        {"canaries", FIELD_OBJECT},
        {"witness", FIELD_OBJECT},
        {"limits", FIELD_OBJECT},
        {"command", FIELD_TEXTS, &command},
        {"image", FIELD_TEXT, &image},
        {"env", FIELD_MAP},
        {"mounts", FIELD_TEXTS},
        {0},
    };

    if (!reader_section(reader, "", fields))
        return false;
    deployment->name = optional_copy(name);
    deployment->url = optional_copy(url);
    deployment->proxy = optional_copy(proxy);
    deployment->image = beside_file(reader, image);
    json_texts_to_list(command, &deployment->command);
    return (deployment_is_command(deployment) ? read_saved_command(reader)
                                              : read_origins(reader)) &&
           reader_headers(reader, "/headers", &deployment->headers) && read_tools(reader) &&
           reader_identities(reader, identities) && read_tls(reader) && read_canaries(reader) &&
           read_witness(reader) && read_limits(reader);
}

bool deployment_is_command(const struct deployment *deployment)
{
    return deployment->command.count > 0 || deployment->image;
}

struct deployment *deployment_parse(const char *path, const char *bytes, size_t length,
                                    struct error *error)
{
    struct reader reader = {.deployment = xcalloc(1, sizeof(struct deployment)), .error = error};
    struct buf pointer = BUF_UNBOUNDED;
    bool ok = jsonfile_parse(&reader.file, path, bytes, length, error) &&
              jsonfile_check_version(&reader.file, 1, error) &&
              expand(&reader, reader.file.root, &pointer) && read_target(&reader);

    buf_free(&pointer);
    jsonfile_free(&reader.file);
    if (ok)
        return reader.deployment;
    deployment_free(reader.deployment);
    return NULL;
}

struct deployment *deployment_load(const char *path, struct error *error)
{
    struct buf bytes = BUF_INIT(DEPLOYMENT_FILE_LIMIT);
    struct deployment *deployment =
        file_read(path, &bytes, error)
            ? deployment_parse(path, buf_text(&bytes), bytes.length, error)
            : NULL;
    buf_free(&bytes);
    return deployment;
}

void deployment_free(struct deployment *deployment)
{
    if (!deployment)
        return;
    char *texts[] = {
        deployment->name,
        deployment->url,
        deployment->image,
        deployment->proxy,
        deployment->ca_file,
        deployment->certificate_file,
        deployment->key_file,
        deployment->canaries.file,
        deployment->canaries.file_token,
        deployment->canaries.workspace,
        deployment->canaries.variable_token,
        deployment->witness.url,
        deployment->witness.token,
    };
    struct strlist *lists[] = {
        &deployment->command,  &deployment->env,     &deployment->mounts,
        &deployment->headers,  &deployment->origins, &deployment->tools,
        &deployment->approval, &deployment->secrets, &deployment->canaries.read_command,
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        strlist_free(lists[i]);
    for (size_t i = 0; i < deployment->identity_count; i++) {
        free(deployment->identities[i].name);
        strlist_free(&deployment->identities[i].headers);
        credential_free(deployment->identities[i].credential);
    }
    free(deployment->identities);
    json_decref(deployment->arguments);
    free(deployment);
}
