/* Bearer tokens, and the key sets that verify them.
 * Parser: targets/gateway/auth/jwt.c targets/gateway/auth/claims.c targets/gateway/auth/keys.c */
#include "fuzzers/fuzz.h"
#include "targets/gateway/auth/claims.h"
#include "targets/gateway/wire.h"

#include <string.h>

static const char *const algorithms[] = {"ES256", "EdDSA", "PS256"};

/* Made anew in each run, so no input can hold a signature of theirs. */
static const struct keys *own_keys(size_t index)
{
    static struct keys keys[2];

    if (keys[index].count == 0) {
        const struct jwt_algorithm *algorithm = jwt_algorithm(algorithms[index]);

        keys[index] = (struct keys){algorithm, 1};
        keys[index].list[0].key =
            EVP_PKEY_Q_keygen(NULL, NULL, algorithm->key_type, algorithm->curve);
    }
    return &keys[index];
}

static void check_claims(const json_t *claims)
{
    const struct jwt_config config = {.issuer = "i", .audience = "a"};

    if (claims_from_issuer(claims, &config) && claims_for_audience(claims, &config) &&
        claims_in_time(claims, &config, 1000))
        FUZZ_PROPERTY(json_number_value(json_object_get(claims, "exp")) > 1000, 613,
                      "an accepted token has not expired");
}

static void check_key_set(const json_t *jwks, const struct jwt_algorithm *algorithm)
{
    struct keys keys = {algorithm};

    if (keys_read_jwks(&keys, jwks, NULL))
        FUZZ_PROPERTY(EVP_PKEY_is_a(keys.list[0].key, algorithm->key_type) &&
                          EVP_PKEY_get_security_bits(keys.list[0].key) >= 112,
                      326, "an accepted key is strong, and of the pinned algorithm's type");
    keys_clear(&keys);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *jwks = wire_parse((const char *)data, size, WIRE_STRICT, NULL);
    struct jwt jwt;

    if (jwt_parse(&jwt, (const char *)data, size, NULL)) {
        FUZZ_PROPERTY(!claims_signature_valid(&jwt, own_keys(0)) &&
                          !claims_signature_valid(&jwt, own_keys(1)),
                      347, "no token is valid without the issuer's key");
        check_claims(jwt.claims);
    }
    for (size_t i = 0; jwks && i < COUNT_OF(algorithms); i++)
        check_key_set(jwks, jwt_algorithm(algorithms[i]));
    jwt_free(&jwt);
    json_decref(jwks);
    wire_collect();
    return 0;
}
