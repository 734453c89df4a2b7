/* keygen and token: a small issuer, for those who have none. */
#include "common/exit_code.h"
#include "common/file.h"
#include "common/json.h"
#include "common/jsonfile.h"
#include "common/options.h"
#include "common/text.h"
#include "targets/gateway/auth/auth.h"
#include "targets/gateway/auth/keys.h"
#include "targets/gateway/cli/commands.h"
#include "targets/gateway/tenant/rules.h"

#include <openssl/pem.h>
#include <time.h>

enum {
    RSA_BITS = 3072,
    HOUR = 3600,
    YEAR = 366 * 24 * HOUR
};

static EVP_PKEY *generate(const struct jwt_algorithm *algorithm)
{
    if (!algorithm->curve)
        return EVP_PKEY_Q_keygen(NULL, NULL, algorithm->key_type, (size_t)RSA_BITS);
    return EVP_PKEY_Q_keygen(NULL, NULL, algorithm->key_type, algorithm->curve);
}

static bool save_pem(const char *path, EVP_PKEY *key, bool secret, struct error *error)
{
    BIO *memory = BIO_new(BIO_s_secmem());
    int written = secret ? PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL)
                         : PEM_write_bio_PUBKEY(memory, key);
    char *text;
    long length = BIO_get_mem_data(memory, &text);
    bool ok = (written == 1 || fail(error, "the key cannot be encoded")) &&
              file_replace(path, text, (size_t)length, secret ? 0600 : 0644, error);

    BIO_free(memory);
    return ok;
}

static bool make_keys(const char *folder, const struct jwt_algorithm *algorithm,
                      struct error *error)
{
    char *secret = xasprintf("%s/private.pem", folder);
    char *public = xasprintf("%s/public.pem", folder);
    char *set = xasprintf("%s/jwks.json", folder);
    EVP_PKEY *key = generate(algorithm);
    json_t *jwks = key ? key_to_jwks(key, algorithm) : NULL;
    bool ok = (key || fail(error, "OpenSSL cannot make a key for %s", algorithm->name)) &&
              (!file_exists(secret) || fail(error, "%s is there already, and is kept", secret)) &&
              file_make_folders(folder, 0700, error) && save_pem(public, key, false, error) &&
              jsonfile_save(set, jwks, 0644, error) && save_pem(secret, key, true, error);

    if (ok)
        printf("Made a key for %s: private.pem signs tokens; give the gateway public.pem or "
               "jwks.json.\n",
               algorithm->name);
    json_decref(jwks);
    EVP_PKEY_free(key);
    free(secret);
    free(public);
    free(set);
    return ok;
}

int command_keygen(int argc, char **argv)
{
    const char *folder = NULL;
    const char *name = "ES256";
    const struct option_spec options[] = {
        {"output", OPTION_TEXT, &folder, "DIR", "where the three files go (required)", 'o'},
        {"algorithm", OPTION_TEXT, &name, "NAME", "one of " JWT_ALGORITHMS " (ES256)"},
        {0}};
    const struct command_line line = {"assay-gateway keygen", "-o DIR [--algorithm NAME]",
                                      "Makes private.pem, public.pem and jwks.json.", options};
    struct error error;
    int exit_code;

    if (!options_parse(&line, argc, argv, &exit_code))
        return exit_code;
    if (!folder)
        return options_refuse(&line, "-o is required");
    if (!jwt_algorithm(name))
        return options_refuse(&line, "the algorithms are " JWT_ALGORITHMS);
    if (make_keys(folder, jwt_algorithm(name), &error))
        return EXIT_CLEAN;
    complain("%s", error.text);
    return EXIT_USAGE;
}

struct minting {
    const char *config_path, *key_path, *user;
    struct strlist scopes;
    int64_t seconds;
};

static EVP_PKEY *read_private_key(const char *path, const struct jwt_algorithm *algorithm,
                                  struct error *error)
{
    struct buf text = BUF_INIT(64 * KIB);
    char no_passphrase[] = "";

    if (!file_read_text(path, &text, error)) {
        buf_free(&text);
        return NULL;
    }

    BIO *memory = BIO_new_mem_buf(buf_text(&text), (int)text.length);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(memory, NULL, NULL, no_passphrase);

    BIO_free(memory);
    buf_free(&text);
    if (key_suits(key, algorithm))
        return key;
    error_set(error, "%s: is not an unencrypted private key for %s", path, algorithm->name);
    EVP_PKEY_free(key);
    return NULL;
}

static bool print_token(const struct minting *minting, const json_t *jwt, struct error *error)
{
    const struct jwt_algorithm *algorithm = jwt_algorithm(json_get_text(jwt, "algorithm"));
    const char *issuer = json_get_text(jwt, "issuer");
    const char *audience = json_get_text(jwt, "audience");

    if (!algorithm || !issuer || !audience)
        return fail(error, "%s: /auth/jwt needs an issuer, an audience and an algorithm",
                    minting->config_path);

    char id[TENANT_ID_SIZE];
    json_int_t now = time(NULL);

    tenant_new_id(id);

    char *scope = strlist_join(&minting->scopes, " ");
    json_t *claims = json_pack("{ss ss so so sI sI ss}", "iss", issuer, "aud", audience, "sub",
                               json_text(minting->user), "scope", json_text(scope), "iat", now,
                               "exp", now + minting->seconds, "jti", id);
    EVP_PKEY *key = read_private_key(minting->key_path, algorithm, error);
    struct buf token = BUF_INIT(AUTH_MAX_TOKEN);
    bool ok = key && jwt_sign(&token, claims, algorithm, key, error);

    if (ok)
        puts(token.data);
    buf_free(&token);
    EVP_PKEY_free(key);
    json_decref(claims);
    free(scope);
    return ok;
}

/* Only /auth/jwt is read, so the upstreams' secrets need not be at hand. */
static int mint(const struct minting *minting)
{
    struct jsonfile file = {0};
    struct error error;
    bool ok = jsonfile_load(&file, minting->config_path, &error) &&
              print_token(minting, json_at(file.root, "/auth/jwt"), &error);

    if (!ok)
        complain("%s", error.text);
    jsonfile_free(&file);
    return ok ? EXIT_CLEAN : EXIT_USAGE;
}

int command_token(int argc, char **argv)
{
    struct minting minting = {.seconds = HOUR};
    const struct option_spec options[] = {
        {"config", OPTION_TEXT, &minting.config_path, "FILE",
         "gives issuer, audience and algorithm", 'c'},
        {"key", OPTION_TEXT, &minting.key_path, "FILE", "the private key"},
        {"user", OPTION_TEXT, &minting.user, "NAME", "the subject"},
        {"scope", OPTION_LIST, &minting.scopes, "SCOPE", "tools:GLOB, resources, prompts or *"},
        {"seconds", OPTION_INTEGER, &minting.seconds, "N", "its life (3600)", .min = 1,
         .max = YEAR},
        {0}};
    const struct command_line line = {
        "assay-gateway token",
        "--config FILE --key FILE --user NAME --scope SCOPE... [--seconds N]",
        "Prints a signed JWT for the gateway of a config file.", options};
    int exit_code;

    if (options_parse(&line, argc, argv, &exit_code))
        exit_code = minting.config_path && minting.key_path && minting.user && minting.scopes.count
                        ? mint(&minting)
                        : options_refuse(&line, "--config, --key, --user and --scope are required");
    strlist_free(&minting.scopes);
    return exit_code;
}
