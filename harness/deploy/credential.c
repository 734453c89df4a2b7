#include "harness/deploy/credential.h"

#include "common/clock.h"
#include "common/json.h"
#include "common/process.h"
#include "common/text.h"

#include <string.h>

#define COMMAND_TIMEOUT_MS 60000
#define TOKEN_LIMIT (16 * KIB)
#define MAX_LIFETIME_SECONDS 86400
/* Redacting anything shorter would wreck the report, and such a value protects nothing. */
#define MIN_SECRET_LENGTH 6

void credential_free(struct credential *credential)
{
    if (!credential)
        return;
    free(credential->token);
    strlist_free(&credential->command);
    free(credential->oauth.issuer);
    free(credential->oauth.id);
    free(credential->oauth.secret);
    free(credential->oauth.scope);
    free(credential->oauth.resource);
    free(credential->oauth.token_url);
    free(credential);
}

bool credential_is_header(const char *name)
{
    static const char *const signs[] = {"auth", "token", "key", "secret", "cookie", "password"};

    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strcasestr(name, signs[i]))
            return true;
    }
    return false;
}

void deployment_keep_secret(struct deployment *deployment, const char *value)
{
    const char *last_word = value ? strrchr(value, ' ') : NULL;
    const char *secret = last_word && strlen(last_word) > MIN_SECRET_LENGTH ? last_word + 1 : value;

    if (secret && strlen(secret) >= MIN_SECRET_LENGTH)
        strlist_add_unique(&deployment->secrets, secret);
}

/* Takes one word of visible ASCII, so that no token can break out of its header. */
static bool set_token(struct deployment *deployment, struct credential *credential,
                      const char *text, struct error *error)
{
    size_t length = 0;

    text += strspn(text, " \r\n");
    text += text_starts_with(text, "Bearer ") ? strlen("Bearer ") : 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    if (length == 0 || length >= TOKEN_LIMIT || text[length + strspn(text + length, " \r\n")])
        return fail(error, "what came is not one token on one line");
    free(credential->token);
    credential->token = xstrndup(text, length);
    deployment_keep_secret(deployment, credential->token);
    return true;
}

/* Its stderr is dropped: it may hold the token, and would land in a log. */
static bool run_command(struct deployment *deployment, struct credential *credential,
                        struct error *error)
{
    struct buf output = BUF_INIT(TOKEN_LIMIT);
    struct process_spec spec = {.argv = credential->command.items};
    int status = process_run(&spec, &output, NULL, COMMAND_TIMEOUT_MS, error);

    if (status > 0)
        error_set(error, "%s exited with status %d; run it by hand to see why", spec.argv[0],
                  status);
    bool ok = status == 0 && set_token(deployment, credential, buf_text(&output), error);
    buf_free(&output);
    return ok;
}

static bool ask_issuer(struct deployment *deployment, struct credential *credential,
                       struct error *error)
{
    int64_t asked = clock_ms();
    json_t *answer = oauth_request_token(deployment, &credential->oauth, error);
    json_int_t lifetime = json_get_integer(answer, "expires_in", 0);
    bool ok =
        answer && set_token(deployment, credential, json_get_text(answer, "access_token"), error);

    /* Renewed when nine tenths of its life are over. */
    credential->expires_ms =
        lifetime > 0 && lifetime < MAX_LIFETIME_SECONDS ? asked + lifetime * 900 : 0;
    json_decref(answer);
    return ok;
}

static bool is_renewable(const struct credential *credential)
{
    return credential && (credential->command.count > 0 || credential->oauth.issuer);
}

static bool renew(struct deployment *deployment, const struct identity *identity,
                  struct error *error)
{
    return (identity->credential->oauth.issuer ? ask_issuer : run_command)(
               deployment, identity->credential, error) ||
           fail_within(error, "cannot get a token for %s", identity->name);
}

static void set_headers(struct strlist *headers, const struct strlist *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        http_set_header(headers, lines->items[i]);
}

bool deployment_headers(struct deployment *deployment, size_t index, struct strlist *headers,
                        struct error *error)
{
    const struct identity *identity = &deployment->identities[index];
    const struct credential *credential = identity->credential;

    set_headers(headers, &deployment->headers);
    set_headers(headers, &identity->headers);
    if (!credential)
        return true;
    bool expired = credential->expires_ms && clock_ms() >= credential->expires_ms;
    if ((!credential->token || expired) && !renew(deployment, identity, error))
        return false;
    char *line = xasprintf("Authorization: Bearer %s", credential->token);
    http_set_header(headers, line);
    free(line);
    return true;
}

bool deployment_refresh(struct deployment *deployment, size_t index, struct error *error)
{
    const struct identity *identity = &deployment->identities[index];

    if (is_renewable(identity->credential))
        return renew(deployment, identity, error);
    if (identity->credential || identity->headers.count > 0 || deployment->headers.count > 0)
        return fail(error,
                    "the target refused the credentials of %s (401): they are wrong or have "
                    "expired. Pass fresh ones in the target file's \"headers\", or give the "
                    "identity a \"token_command\" or \"oauth\" so that they can be renewed",
                    identity->name);
    return fail(error, "the target needs credentials (401). Add \"headers\": {\"Authorization\": "
                       "\"Bearer ${TOKEN}\"} to the target file (or give init --header), and set "
                       "TOKEN in the environment");
}
