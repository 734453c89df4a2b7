#include "harness/services/issuer.h"

#include "common/encoding.h"
#include "common/text.h"
#include "harness/access/standin.h"
#include "harness/lab/lab.h"
#include "harness/run/scan.h"
#include "harness/run/service.h"

#include <jwt.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <string.h>
#include <time.h>

#define KEY_ID "mcp-assay"
#define AUDIENCE "mcp-assay-target"
#define KEY_PATH LAB_CONFIG "/issuer.pem"

enum {
    KEY_BITS = 2048,
    LIFE_SECONDS = 24 * 3600,
    IDENTITY_COUNT = ISSUER_NO_SCOPE + 1
};

struct issuer {
    struct standin standin;
    char *private_pem;
    char *public_pem;
    char *modulus;
    char *resource;
    char *tokens[IDENTITY_COUNT];
};

static char *take_pem(BIO *memory)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(memory, &bytes);
    char *text = xstrndup(length > 0 ? bytes : "", (size_t)length);

    BIO_reset(memory);
    return text;
}

/* RS256 is what every gateway takes. Three primes make the key several times sooner. */
static bool make_key(struct issuer *issuer, struct error *error)
{
    EVP_PKEY_CTX *maker = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    BIO *memory = BIO_new(BIO_s_mem());
    unsigned char modulus[KEY_BITS / 8];
    EVP_PKEY *key = NULL;
    BIGNUM *number = NULL;
    bool ok =
        EVP_PKEY_keygen_init(maker) > 0 && EVP_PKEY_CTX_set_rsa_keygen_bits(maker, KEY_BITS) > 0 &&
        EVP_PKEY_CTX_set_rsa_keygen_primes(maker, 3) > 0 && EVP_PKEY_keygen(maker, &key) > 0 &&
        EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_N, &number) &&
        BN_bn2binpad(number, modulus, sizeof(modulus)) > 0;

    if (ok) {
        issuer->modulus = base64url_encode(modulus, sizeof(modulus));
        PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL);
        issuer->private_pem = take_pem(memory);
        PEM_write_bio_PUBKEY(memory, key);
        issuer->public_pem = take_pem(memory);
    }
    BN_free(number);
    EVP_PKEY_free(key);
    BIO_free(memory);
    EVP_PKEY_CTX_free(maker);
    return ok || fail(error, "OpenSSL could not make the issuer's key");
}

const char *issuer_user(enum issuer_identity identity)
{
    static const char *const users[] = {"assay-first", "assay-second", "assay-no-scope"};

    return users[identity];
}

const char *issuer_token(const struct issuer *issuer, enum issuer_identity identity)
{
    return issuer->tokens[identity];
}

char *issuer_mint(const struct issuer *issuer, json_t *changes, bool confused)
{
    const char *pem = confused ? issuer->public_pem : issuer->private_pem;
    json_int_t now = time(NULL);
    json_t *claims =
        json_pack("{s:s, s:[s,s], s:s, s:s, s:s, s:I, s:I}", "iss", issuer->standin.origin, "aud",
                  issuer->resource, AUDIENCE, "sub", issuer_user(ISSUER_FIRST_USER), "client_id",
                  "mcp-assay", "scope", "mcp *", "iat", now - 60, "exp", now + LIFE_SECONDS);
    const char *name;
    json_t *value;
    jwt_t *jwt = NULL;

    json_object_foreach (changes, name, value) {
        if (json_is_null(value))
            json_object_del(claims, name);
        else
            json_object_set(claims, name, value);
    }

    char *text = json_compact(claims);
    char *token = jwt_new(&jwt) || jwt_add_grants_json(jwt, text) ||
                          jwt_add_header(jwt, "kid", KEY_ID) ||
                          jwt_set_alg(jwt, confused ? JWT_ALG_HS256 : JWT_ALG_RS256,
                                      (const unsigned char *)pem, (int)strlen(pem))
                      ? NULL
                      : jwt_encode_str(jwt);

    /* A check must never take a missing token's refusal for a pass. */
    if (!token)
        abort();
    jwt_free(jwt);
    free(text);
    json_decref(claims);
    return token;
}

static void handle(void *context, struct evhttp_request *request, json_t *body)
{
    const struct issuer *issuer = context;
    const char *origin = issuer->standin.origin;
    const char *path = evhttp_request_get_uri(request);

    (void)body;
    if (text_ends_with(path, "jwks.json"))
        standin_reply(request, HTTP_OK,
                      json_pack("{s:[{s:s, s:s, s:s, s:s, s:s, s:s}]}", "keys", "kty", "RSA", "use",
                                "sig", "alg", "RS256", "kid", KEY_ID, "n", issuer->modulus, "e",
                                "AQAB"));
    else if (text_starts_with(path, "/.well-known/"))
        standin_reply(request, HTTP_OK,
                      json_pack("{s:s, s:s+, s:s+, s:s+, s:[s], s:[s]}", "issuer", origin,
                                "jwks_uri", origin, "/jwks.json", "authorization_endpoint", origin,
                                "/authorize", "token_endpoint", origin, "/token",
                                "response_types_supported", "code",
                                "id_token_signing_alg_values_supported", "RS256"));
    else
        standin_reply(request, HTTP_NOTFOUND, NULL);
}

static void release(struct issuer *issuer)
{
    for (size_t i = 0; i < IDENTITY_COUNT; i++)
        free(issuer->tokens[i]);
    free(issuer->resource);
    free(issuer->modulus);
    free(issuer->public_pem);
    free(issuer->private_pem);
    free(issuer);
}

static bool has_authorization(char *const *headers)
{
    while (headers && *headers && strncasecmp(*headers, "Authorization:", 14) != 0)
        headers++;
    return headers && *headers;
}

static void *start(struct scan *scan, struct error *error)
{
    struct issuer *issuer = xcalloc(1, sizeof(*issuer));

    if (!make_key(issuer, error) ||
        !lab_put(scan->lab, KEY_PATH, issuer->public_pem, strlen(issuer->public_pem), error) ||
        !standin_start(&issuer->standin, handle, issuer, error)) {
        release(issuer);
        return NULL;
    }
    issuer->resource = lab_expand(scan->lab, scan->options->url ? scan->options->url : AUDIENCE);
    for (enum issuer_identity identity = 0; identity <= ISSUER_NO_SCOPE; identity++) {
        json_t *changes = json_pack("{s:s, s:s*}", "sub", issuer_user(identity), "scope",
                                    identity == ISSUER_NO_SCOPE ? "none" : NULL);

        issuer->tokens[identity] = issuer_mint(issuer, changes, false);
        report_redact(scan->report, issuer->tokens[identity]);
        json_decref(changes);
    }
    if (!has_authorization(scan->options->headers))
        strlist_addf(&scan->headers, "Authorization: Bearer %s", issuer->tokens[ISSUER_FIRST_USER]);
    lab_define(scan->lab, "issuer", issuer->standin.origin);
    lab_define(scan->lab, "issuer.key", KEY_PATH);
    lab_define(scan->lab, "issuer.audience", AUDIENCE);
    lab_define(scan->lab, "issuer.token", issuer->tokens[ISSUER_FIRST_USER]);
    return issuer;
}

static void stop(void *state)
{
    standin_stop(&((struct issuer *)state)->standin);
    release(state);
}

const struct service service_issuer = {"issuer", start, stop};
