/* Bearer tokens, and the key sets that verify them.
 * Parser: targets/gateway/auth/jwt.c targets/gateway/auth/claims.c targets/gateway/auth/keys.c */
#include "fuzzers/fuzz.h"
#include "targets/gateway/auth/claims.h"
#include "targets/gateway/wire.h"

#include <string.h>

static const char *const algorithms[] = {"ES256", "EdDSA", "PS256"};

enum {
    OWN_KEYS = 2
};

/* Made anew in each run, so no input can hold a signature of theirs. */
static struct {
    EVP_PKEY *secret;
    struct keys published;
} own[OWN_KEYS];

static void make_own_keys(void)
{
    for (size_t i = 0; i < OWN_KEYS && !own[i].secret; i++) {
        const struct jwt_algorithm *algorithm = jwt_algorithm(algorithms[i]);

        own[i].secret = EVP_PKEY_Q_keygen(NULL, NULL, algorithm->key_type, algorithm->curve);
        own[i].published.algorithm = algorithm;

        json_t *jwks = key_to_jwks(own[i].secret, algorithm);

        keys_read_jwks(&own[i].published, jwks, NULL);
        json_decref(jwks);
    }
}

static void check_signature(const struct jwt *jwt, size_t index)
{
    const struct keys *keys = &own[index].published;
    struct buf token = BUF_UNBOUNDED;
    struct jwt signed_anew;

    FUZZ_PROPERTY(!claims_signature_valid(jwt, keys), 347,
                  "no token is valid without the issuer's key");
    jwt_sign(&token, jwt->claims, keys->algorithm, own[index].secret, NULL);
    if (jwt_parse(&signed_anew, token.data, token.length, NULL))
        FUZZ_PROPERTY(claims_signature_valid(&signed_anew, keys), 347,
                      "the issuer's own signature is valid");
    jwt_free(&signed_anew);
    buf_free(&token);
}

static void check_claims(const json_t *claims)
{
    const struct jwt_config config = {.issuer = "i", .audience = "a"};

    if (claims_from_issuer(claims, &config) && claims_for_audience(claims, &config) &&
        claims_in_time(claims, &config, 1000))
        FUZZ_PROPERTY(json_number_value(json_object_get(claims, "exp")) > 1000, 613,
                      "an accepted token has not expired");
}

static void check_keys(const json_t *jwks, const struct buf *text,
                       const struct jwt_algorithm *algorithm)
{
    struct keys keys = {algorithm};

    if (jwks ? keys_read_jwks(&keys, jwks, NULL) : keys_read_pem(&keys, text, NULL))
        FUZZ_PROPERTY(EVP_PKEY_is_a(keys.list[0].key, algorithm->key_type) &&
                          EVP_PKEY_get_security_bits(keys.list[0].key) >= 112,
                      326, "an accepted key is strong, and of the pinned algorithm's type");
    keys_clear(&keys);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *jwks = wire_parse((const char *)data, size, WIRE_STRICT, NULL);
    struct buf text = BUF_UNBOUNDED;
    struct jwt jwt;

    buf_append(&text, data, size);
    if (jwt_parse(&jwt, (const char *)data, size, NULL)) {
        make_own_keys();
        for (size_t i = 0; i < OWN_KEYS; i++)
            check_signature(&jwt, i);
        check_claims(jwt.claims);
    }
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        check_keys(jwks, &text, jwt_algorithm(algorithms[i]));
    buf_free(&text);
    jwt_free(&jwt);
    json_decref(jwks);
    wire_collect();
    return 0;
}
