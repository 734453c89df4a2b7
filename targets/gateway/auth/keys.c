#include "targets/gateway/auth/keys.h"

#include "common/encoding.h"
#include "common/json.h"
#include "common/text.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <string.h>

enum {
    MIN_RSA_BITS = 2048,
    MAX_NUMBER = 2048
};

bool key_suits(EVP_PKEY *key, const struct jwt_algorithm *algorithm)
{
    char group[64];

    if (!key || !EVP_PKEY_is_a(key, algorithm->key_type))
        return false;
    if (EVP_PKEY_is_a(key, "EC"))
        return EVP_PKEY_get_group_name(key, group, sizeof(group), NULL) == 1 &&
               OBJ_sn2nid(group) == EC_curve_nist2nid(algorithm->curve);
    return !EVP_PKEY_is_a(key, "RSA") || EVP_PKEY_get_bits(key) >= MIN_RSA_BITS;
}

static void keep(struct keys *keys, EVP_PKEY *key, const char *id)
{
    if (keys->count == KEYS_MAX || !key_suits(key, keys->algorithm)) {
        EVP_PKEY_free(key);
        return;
    }
    keys->list[keys->count].id = id ? xstrdup(id) : NULL;
    keys->list[keys->count++].key = key;
}

static bool found_any(const struct keys *keys, struct error *error)
{
    ERR_clear_error();
    return keys->count > 0 || fail(error, "holds no public key for %s%s", keys->algorithm->name,
                                   keys->algorithm->curve ? "" : " of 2048 bits or more");
}

bool keys_read_pem(struct keys *keys, const struct buf *text, struct error *error)
{
    if (strstr(buf_text(text), "PRIVATE KEY-----"))
        return fail(error, "holds a private key; give the gateway only the public one");

    BIO *bio = BIO_new_mem_buf(buf_text(text), (int)text->length);
    char no_passphrase[] = "";

    for (EVP_PKEY *key; (key = PEM_read_bio_PUBKEY(bio, NULL, NULL, no_passphrase));)
        keep(keys, key, NULL);
    BIO_reset(bio);

    X509 *certificate = PEM_read_bio_X509(bio, NULL, NULL, no_passphrase); /* not its issuers' */

    if (certificate)
        keep(keys, X509_get_pubkey(certificate), NULL);
    X509_free(certificate);
    BIO_free(bio);
    return found_any(keys, error);
}

static bool decode_member(const json_t *jwk, const char *name, struct buf *out)
{
    const char *text = json_get_text(jwk, name);

    return text && base64_decode(text, strlen(text), out);
}

static BIGNUM *decode_number(const json_t *jwk, const char *name)
{
    struct buf bytes = BUF_INIT(MAX_NUMBER);
    BIGNUM *number =
        decode_member(jwk, name, &bytes)
            ? BN_bin2bn((const unsigned char *)buf_text(&bytes), (int)bytes.length, NULL)
            : NULL;

    buf_free(&bytes);
    return number;
}

static const char *jwk_type(const struct jwt_algorithm *algorithm)
{
    return algorithm->digest ? algorithm->key_type : "OKP";
}

static EVP_PKEY *jwk_to_key(const json_t *jwk, const struct jwt_algorithm *algorithm)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, algorithm->key_type, NULL);
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    struct buf point = BUF_INIT(2 * algorithm->number_size + 1);
    BIGNUM *modulus = decode_number(jwk, "n");
    BIGNUM *exponent = decode_number(jwk, "e");
    bool weierstrass = text_equal(algorithm->key_type, "EC");
    EVP_PKEY *key = NULL;
    bool complete;

    if (weierstrass) {
        buf_append_char(&point, POINT_CONVERSION_UNCOMPRESSED);
        OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, algorithm->curve, 0);
    }
    if (algorithm->curve)
        complete = text_equal(json_get_text(jwk, "crv"), algorithm->curve) &&
                   decode_member(jwk, "x", &point) &&
                   (!weierstrass || decode_member(jwk, "y", &point)) &&
                   OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY,
                                                    buf_text(&point), point.length);
    else
        complete = modulus && exponent && BN_num_bits(exponent) > 1 &&
                   OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) &&
                   OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);

    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);

    if (complete && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    OSSL_PARAM_free(parameters);
    OSSL_PARAM_BLD_free(builder);
    EVP_PKEY_CTX_free(context);
    BN_free(modulus);
    BN_free(exponent);
    buf_free(&point);
    return key;
}

bool keys_read_jwks(struct keys *keys, const json_t *jwks, struct error *error)
{
    const struct jwt_algorithm *algorithm = keys->algorithm;
    json_t *jwk;
    size_t i;

    json_array_foreach (json_object_get(jwks, "keys"), i, jwk)
        if (text_equal(json_get_text(jwk, "kty"), jwk_type(algorithm)) &&
            text_equal(json_get_text_or(jwk, "use", "sig"), "sig") &&
            text_equal(json_get_text_or(jwk, "alg", algorithm->name), algorithm->name))
            keep(keys, jwk_to_key(jwk, algorithm), json_get_text(jwk, "kid"));
    return found_any(keys, error);
}

void keys_clear(struct keys *keys)
{
    for (; keys->count > 0; keys->count--) {
        free(keys->list[keys->count - 1].id);
        EVP_PKEY_free(keys->list[keys->count - 1].key);
    }
}

/* With `size` 0 the number takes as few bytes as it can. */
static void set_member(json_t *jwk, const char *name, EVP_PKEY *key, const char *parameter,
                       size_t size)
{
    unsigned char bytes[MAX_NUMBER];
    BIGNUM *number = NULL;

    if (EVP_PKEY_is_a(key, "ED25519")) {
        EVP_PKEY_get_octet_string_param(key, parameter, bytes, sizeof(bytes), &size);
    } else {
        EVP_PKEY_get_bn_param(key, parameter, &number);
        size = size ? size : (size_t)BN_num_bytes(number);
        BN_bn2binpad(number, bytes, (int)size);
    }

    char *encoded = base64url_encode(bytes, size);

    json_set_text(jwk, name, encoded);
    free(encoded);
    BN_free(number);
}

json_t *key_to_jwks(EVP_PKEY *key, const struct jwt_algorithm *algorithm)
{
    json_t *jwk = json_pack("{ss ss ss ss*}", "kty", jwk_type(algorithm), "use", "sig", "alg",
                            algorithm->name, "crv", algorithm->curve);

    if (!algorithm->curve) {
        set_member(jwk, "n", key, OSSL_PKEY_PARAM_RSA_N, 0);
        set_member(jwk, "e", key, OSSL_PKEY_PARAM_RSA_E, 0);
    } else if (algorithm->digest) {
        set_member(jwk, "x", key, OSSL_PKEY_PARAM_EC_PUB_X, algorithm->number_size);
        set_member(jwk, "y", key, OSSL_PKEY_PARAM_EC_PUB_Y, algorithm->number_size);
    } else {
        set_member(jwk, "x", key, OSSL_PKEY_PARAM_PUB_KEY, 0);
    }
    return json_pack("{s[o]}", "keys", jwk);
}
