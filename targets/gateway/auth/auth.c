#include "targets/gateway/auth/auth.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/json.h"
#include "common/text.h"
#include "targets/gateway/auth/claims.h"
#include "targets/gateway/http/fetch.h"
#include "targets/gateway/wire.h"

#include <string.h>
#include <time.h>

enum {
    MAX_VERIFIED = 4096,
    MAX_SUBJECT = 256,
    KEYS_LIFE_MS = 300000,
    KEYS_PAUSE_MS = 5000,
    KEYS_TIMEOUT_MS = 10000,
};

struct auth {
    struct gateway *gateway;
    const struct jwt_config *config;
    EVP_MD *sha256;
    EVP_MD_CTX *digest;
    struct table fixed, verified;
    struct keys keys;
    bool fetching, keys_wanted, keys_tried;
    int64_t keys_asked;
};

struct principal *principal_hold(struct principal *principal)
{
    principal->references++;
    return principal;
}

void principal_release(struct principal *principal)
{
    if (--principal->references > 0)
        return;
    account_release(principal->account);
    json_decref(principal->scopes);
    json_decref(principal->claims);
    explicit_bzero(principal->token, strlen(principal->token));
    free(principal->token);
    free(principal);
}

bool principal_current(const struct gateway *gateway, const struct principal *principal)
{
    return !principal->claims ||
           claims_in_time(principal->claims, &gateway->config->jwt, time(NULL));
}

/* Tokens are compared by digest, so the time of a look-up tells nothing about them. */
static void digest_token(struct auth *auth, const char *token, unsigned char *digest)
{
    if (EVP_DigestInit_ex(auth->digest, auth->sha256, NULL) != 1 ||
        EVP_DigestUpdate(auth->digest, token, strlen(token)) != 1 ||
        EVP_DigestFinal_ex(auth->digest, digest, NULL) != 1)
        abort();
}

static void add_scope(const struct auth *auth, struct principal *principal, const char *scope)
{
    json_t *meaning = json_object_get(auth->gateway->config->scope_names, scope);

    if (meaning)
        json_array_extend(principal->scopes, meaning);
    else if (scope_is_known(scope))
        json_array_append_new(principal->scopes, json_string(scope));
}

/* From an array, or a string with spaces between them. */
static void add_scopes(const struct auth *auth, struct principal *principal, const json_t *scopes)
{
    struct strlist words = {0};

    for (size_t i = 0; i < json_array_size(scopes); i++)
        add_scopes(auth, principal, json_array_get(scopes, i));
    if (json_is_string(scopes) && strlen(json_string_value(scopes)) == json_string_length(scopes))
        strlist_split(&words, json_string_value(scopes), " ");
    for (size_t i = 0; i < words.count; i++)
        add_scope(auth, principal, words.items[i]);
    strlist_free(&words);
}

static struct principal *remember(struct auth *auth, const char *token, const char *user,
                                  const json_t *scopes, json_t *claims)
{
    struct principal *principal = xmalloc(sizeof(*principal));

    *principal = (struct principal){
        .references = 1,
        .token = xstrdup(token),
        .account = account_get(auth->gateway, claims ? REALM_JWT : REALM_STATIC, user),
        .scopes = json_array(),
        .claims = json_incref(claims),
    };
    add_scopes(auth, principal, scopes);
    digest_token(auth, token, principal->digest);
    table_add(claims ? &auth->verified : &auth->fixed, &principal->entry, principal->digest,
              AUTH_DIGEST_SIZE);
    return principal;
}

static void forget(void *entry, void *table)
{
    table_remove(table, entry);
    principal_release(entry);
}

static void forget_all(struct table *table)
{
    table_each(table, forget, table);
    table_free(table);
}

static bool judge(struct auth *auth, const struct jwt *jwt, struct error *error)
{
    const char *subject = wire_text(jwt->claims, "sub");

    if (!claims_signature_valid(jwt, &auth->keys)) {
        auth->keys_wanted = true; /* the issuer may have a new key */
        return fail(error, "the token's signature is not valid");
    }
    if (!claims_from_issuer(jwt->claims, auth->config))
        return fail(error, "the token is from another issuer");
    if (!claims_for_audience(jwt->claims, auth->config))
        return fail(error, "the token is for another audience");
    /* U+FFFD also stands for any lone surrogate, so two subjects could read the same. */
    return (subject && *subject && strlen(subject) <= MAX_SUBJECT && !strstr(subject, "\uFFFD")) ||
           fail(error, "the token names no subject");
}

static struct principal *verify(struct auth *auth, const char *token, struct error *error)
{
    struct principal *principal = NULL;
    struct jwt jwt;

    if (jwt_parse(&jwt, token, strlen(token), error) && judge(auth, &jwt, error)) {
        const json_t *scope = json_object_get(jwt.claims, "scope");

        if (auth->verified.count >= MAX_VERIFIED)
            forget_all(&auth->verified);
        principal = remember(auth, token, wire_text(jwt.claims, "sub"),
                             scope ? scope : json_object_get(jwt.claims, "scp"), jwt.claims);
    }
    jwt_free(&jwt);
    return principal;
}

struct principal *auth_identify(struct auth *auth, const char *authorization, struct error *error)
{
    static const char scheme[] = "Bearer ";
    unsigned char digest[AUTH_DIGEST_SIZE];

    if (!authorization || strncasecmp(authorization, scheme, sizeof(scheme) - 1) != 0) {
        error_set(error, "a bearer token is required");
        return NULL;
    }

    const char *token = authorization + sizeof(scheme) - 1;

    token += strspn(token, " ");
    digest_token(auth, token, digest);

    struct principal *principal = table_find(&auth->fixed, digest, sizeof(digest));

    if (!principal)
        principal = table_find(&auth->verified, digest, sizeof(digest));
    if (!principal && auth->config->issuer && strlen(token) <= AUTH_MAX_TOKEN)
        principal = verify(auth, token, error);
    else if (!principal)
        error_set(error, "the token is not valid");
    if (!principal || principal_current(auth->gateway, principal))
        return principal;
    error_set(error, "the token has expired, or is not yet valid");
    return NULL;
}

/* No answer keeps the old keys. An answer voids what was verified: a key may be withdrawn. */
static void on_keys(void *context, const json_t *jwks, const char *failure)
{
    struct auth *auth = context;
    struct keys keys = {.algorithm = auth->keys.algorithm};
    struct error error;

    auth->fetching = false;
    auth->keys_tried = true;
    auth->keys_wanted = failure || !keys_read_jwks(&keys, jwks, &error);
    if (auth->keys_wanted)
        gateway_log(auth->gateway, "%s: %s", auth->config->jwks_url,
                    failure ? failure : error.text);
    if (failure)
        return;
    keys_clear(&auth->keys);
    auth->keys = keys;
    forget_all(&auth->verified);
}

void auth_tick(struct auth *auth, int64_t now)
{
    const struct fetch_options options = {
        .url = auth->config->jwks_url, .timeout_ms = KEYS_TIMEOUT_MS, .context = auth};
    int64_t pause = auth->keys_wanted ? KEYS_PAUSE_MS : KEYS_LIFE_MS;

    if (!options.url || auth->fetching || (auth->keys_tried && now - auth->keys_asked < pause))
        return;
    auth->fetching = true;
    auth->keys_asked = now;
    fetch_json(auth->gateway->fetcher, &options, on_keys);
}

bool auth_ready(const struct auth *auth)
{
    return !auth->config->jwks_url || auth->keys_tried;
}

static bool read_keys(struct auth *auth, struct error *error)
{
    const struct jwt_config *config = auth->config;
    struct buf pem = BUF_INIT(MIB);
    struct jsonfile jwks = {0};
    bool ok = true;

    if (config->key_file)
        ok =
            file_read_text(config->key_file, &pem, error) &&
            (keys_read_pem(&auth->keys, &pem, error) || fail_within(error, "%s", config->key_file));
    else if (config->jwks_file)
        ok = jsonfile_load(&jwks, config->jwks_file, error) &&
             (keys_read_jwks(&auth->keys, jwks.root, error) ||
              fail_within(error, "%s", config->jwks_file));
    buf_free(&pem);
    jsonfile_free(&jwks);
    return ok;
}

struct auth *auth_open(struct gateway *gateway, struct error *error)
{
    const struct config *config = gateway->config;
    struct auth *auth = xmalloc(sizeof(*auth));

    *auth = (struct auth){.gateway = gateway,
                          .config = &config->jwt,
                          .sha256 = EVP_MD_fetch(NULL, "SHA256", NULL),
                          .digest = EVP_MD_CTX_new(),
                          .keys.algorithm = jwt_algorithm(config->jwt.algorithm)};
    for (const struct token_config *token = config->tokens;
         token && token < config->tokens + config->token_count; token++)
        remember(auth, token->token, token->user, token->scopes, NULL);
    if (read_keys(auth, error))
        return auth;
    auth_close(auth);
    return NULL;
}

void auth_close(struct auth *auth)
{
    if (!auth)
        return;
    forget_all(&auth->fixed);
    forget_all(&auth->verified);
    keys_clear(&auth->keys);
    EVP_MD_CTX_free(auth->digest);
    EVP_MD_free(auth->sha256);
    free(auth);
}
