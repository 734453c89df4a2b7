#include "harness/access/attempt.h"

#include "common/encoding.h"
#include "common/placeholders.h"
#include "common/text.h"

#include <string.h>

enum {
    ATTEMPT_TIMEOUT_MS = 10000
};

static bool validate(struct jsonfile *file, const char *pointer, struct error *error)
{
    const char *path = "/";
    const char *signing = "none";
    const struct field fields[] = {
        {"with", FIELD_TEXT, NULL, true},  {"headers", FIELD_TEXTS}, {"path", FIELD_TEXT, &path},
        {"signing", FIELD_TEXT, &signing}, {"claims", FIELD_OBJECT}, {0},
    };

    if (!jsonfile_read(file, pointer, fields, error))
        return false;
    if ((path[0] != '/' && !text_starts_with(path, "{path}")) || strpbrk(path, "@\\"))
        return jsonfile_fail(file, pointer, error, "\"path\" must start with / or {path}");
    if (!text_equal(signing, "none") && !text_equal(signing, "altered") &&
        !text_equal(signing, "public-key"))
        return jsonfile_fail(file, pointer, error, "\"signing\" is none, altered or public-key");
    return true;
}

bool attempts_validate(struct jsonfile *file, struct error *error)
{
    for (size_t i = 0; i < json_array_size(json_object_get(file->root, "attempts")); i++) {
        char pointer[40];

        snprintf(pointer, sizeof(pointer), "/attempts/%zu", i);
        if (!validate(file, pointer, error))
            return false;
    }
    return true;
}

static const char *bearer_token(struct inquiry *inquiry)
{
    const char *value = http_header(inquiry_headers(inquiry, ISSUER_FIRST_USER), "Authorization");

    return value && strncasecmp(value, "Bearer ", 7) == 0 ? value + 7 : "";
}

static bool is_jwt(const char *token)
{
    return text_starts_with(token, "eyJ") && strchr(token, '.') != strrchr(token, '.');
}

const char *attempt_lacks(struct inquiry *inquiry, const json_t *attempt)
{
    const char *signing = json_get_text(attempt, "signing");
    char *text = json_compact(attempt);
    bool uses_token = strstr(text, "{token");

    free(text);
    if ((json_object_get(attempt, "claims") || text_equal(signing, "public-key")) &&
        !inquiry->issuer)
        return "tokens made to order: start the target in the lab and have it trust {issuer}";
    if (signing && !is_jwt(bearer_token(inquiry)))
        return "a JWT as the credential";
    return uses_token && !*bearer_token(inquiry) ? "a bearer token as the credential" : NULL;
}

/* The user's own claims, with no signature or with one that differs in a character. */
static char *spoil_signature(const char *token, bool remove)
{
    static const char unsigned_header[] = "{\"alg\":\"none\",\"typ\":\"JWT\"}";
    const char *claims = strchr(token, '.');
    const char *signature = strrchr(token, '.') + 1;

    if (!remove)
        return xasprintf("%.*s%c%s", (int)(signature - token), token, *signature == 'A' ? 'B' : 'A',
                         signature + (*signature != '\0'));

    char *header = base64url_encode(unsigned_header, strlen(unsigned_header));
    char *spoiled = xasprintf("%s%.*s", header, (int)(signature - claims), claims);

    free(header);
    return spoiled;
}

static char *make_token(struct inquiry *inquiry, const json_t *attempt, const json_t *values)
{
    const char *signing = json_get_text(attempt, "signing");
    const json_t *claims = json_object_get(attempt, "claims");

    if (!claims && !signing)
        return NULL;
    if (!claims && !text_equal(signing, "public-key"))
        return spoil_signature(bearer_token(inquiry), text_equal(signing, "none"));

    json_t *changes = json_deep_copy(claims);
    const char *name;
    json_t *value;

    json_object_foreach (changes, name, value) {
        char *text = placeholders_expand(json_get_text_or(changes, name, ""), values);

        json_string_set(value, text);
        free(text);
    }

    char *token = issuer_mint(inquiry->issuer, changes, text_equal(signing, "public-key"));

    json_decref(changes);
    return token;
}

static json_t *template_values(struct inquiry *inquiry)
{
    const char *url = inquiry->scan->url;
    const char *token = bearer_token(inquiry);
    const char *authority = strstr(url, "://") ? strstr(url, "://") + 3 : url;
    const char *path = authority + strcspn(authority, "/?#");

    return json_pack("{s:s, s:s%, s:s%, s:s%}", "token", token, "token.prefix", token,
                     strlen(token) / 2, "origin", url, (size_t)(path - url), "path", path,
                     strcspn(path, "?#"));
}

static enum admission try_calling(struct inquiry *inquiry, struct client *client)
{
    json_t *params = inquiry_benign_call(inquiry);
    struct call *call = params ? client_request(client, "tools/call", params, NULL) : NULL;
    /* With no tool to call, the list is as far as anyone gets. */
    bool ran = !call || call_succeeded(call);

    call_free(call);
    return ran ? ADMISSION_CALLS : ADMISSION_LISTS;
}

static bool note_trouble(void *troubled, const struct http_response *response, int attempt)
{
    (void)attempt;
    *(bool *)troubled |= response->status == 429 || response->status == 503;
    return false;
}

static enum admission connect_with(struct inquiry *inquiry, const char *url, char *const *headers,
                                   enum client_era era)
{
    struct client_options options = scan_client_options(inquiry->scan, 0);
    enum admission admission = ADMISSION_REFUSED;
    bool troubled = false;

    options.url = url;
    options.headers = headers;
    options.era = era;
    options.authorize = NULL;
    options.already_listening = true;
    options.start_timeout_ms = ATTEMPT_TIMEOUT_MS;
    options.route.certificate_file = options.route.key_file = NULL;
    /* A deployment's route already waits when it is throttled. */
    if (!options.route.retry)
        options.route = (struct http_route){.retry = note_trouble, .context = &troubled};

    struct client *client = client_open(&options, NULL);

    if (inquiry_control(client))
        admission = try_calling(inquiry, client);
    client_close(client);
    return admission == ADMISSION_REFUSED && troubled ? ADMISSION_UNKNOWN : admission;
}

enum admission attempt_make(struct inquiry *inquiry, const json_t *attempt, enum client_era era)
{
    const json_t *lines = json_object_get(attempt, "headers");
    const char *path = json_get_text(attempt, "path");
    json_t *values = template_values(inquiry);
    char *token = make_token(inquiry, attempt, values);
    char *form = xasprintf("{origin}%s", path ? path : "");
    char *url = path ? placeholders_expand(form, values) : xstrdup(inquiry->scan->url);
    struct strlist headers = {0};

    for (size_t i = 0; i < json_array_size(lines); i++)
        strlist_add_owned(&headers,
                          placeholders_expand(json_string_value(json_array_get(lines, i)), values));
    if (token)
        strlist_addf(&headers, "Authorization: Bearer %s", token);

    enum admission admission = connect_with(inquiry, url, headers.items, era);

    strlist_free(&headers);
    free(url);
    free(form);
    free(token);
    json_decref(values);
    return admission;
}
