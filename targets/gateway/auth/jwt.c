#include "targets/gateway/auth/jwt.h"

#include "common/encoding.h"
#include "common/json.h"
#include "common/text.h"
#include "targets/gateway/wire.h"

#include <ctype.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/rsa.h>
#include <string.h>

enum {
    MAX_SIGNATURE = 2048
};

const struct jwt_algorithm *jwt_algorithm(const char *name)
{
    static const struct jwt_algorithm algorithms[] = {
        {"RS256", "RSA", "SHA256"},
        {"RS384", "RSA", "SHA384"},
        {"RS512", "RSA", "SHA512"},
        {"PS256", "RSA", "SHA256", .pss = true},
        {"ES256", "EC", "SHA256", "P-256", 32},
        {"ES384", "EC", "SHA384", "P-384", 48},
        {"EdDSA", "ED25519", NULL, "Ed25519", 32},
    };

    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (text_equal(algorithms[i].name, name))
            return &algorithms[i];
    return NULL;
}

static json_t *decode_object(const char *text, size_t length)
{
    struct buf bytes = BUF_UNBOUNDED;
    json_t *value = base64_decode(text, length, &bytes)
                        ? wire_parse(buf_text(&bytes), bytes.length, WIRE_STRICT, NULL)
                        : NULL;

    buf_free(&bytes);
    if (json_is_object(value))
        return value;
    json_decref(value);
    return NULL;
}

bool jwt_parse(struct jwt *jwt, const char *text, size_t length, struct error *error)
{
    size_t dots[2];
    size_t dot_count = 0;

    *jwt = (struct jwt){.signature = BUF_INIT(MAX_SIGNATURE)};
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '.' && dot_count < 2)
            dots[dot_count++] = i;
        else if (!isalnum((unsigned char)text[i]) && text[i] != '-' && text[i] != '_')
            return fail(error, "the token is not valid");
    }
    if (dot_count != 2)
        return fail(error, "the token is not valid");
    jwt->header = decode_object(text, dots[0]);
    jwt->claims = decode_object(text + dots[0] + 1, dots[1] - dots[0] - 1);
    jwt->signed_text = text;
    jwt->signed_length = dots[1];
    if (!jwt->header || !jwt->claims ||
        !base64_decode(text + dots[1] + 1, length - dots[1] - 1, &jwt->signature))
        return fail(error, "the token is not a well-formed JWT");
    return !json_object_get(jwt->header, "crit") ||
           fail(error, "the token has a critical extension that is not understood");
}

void jwt_free(struct jwt *jwt)
{
    json_decref(jwt->header);
    json_decref(jwt->claims);
    buf_free(&jwt->signature);
}

static bool is_ecdsa(const struct jwt_algorithm *algorithm)
{
    return text_equal(algorithm->key_type, "EC");
}

static EVP_MD_CTX *begin(const struct jwt_algorithm *algorithm, EVP_PKEY *key,
                         __typeof__(EVP_DigestSignInit_ex) *init)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *options;

    if (init(context, &options, algorithm->digest, NULL, NULL, key, NULL) == 1 &&
        (!algorithm->pss ||
         (EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) == 1 &&
          EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_DIGEST) == 1)))
        return context;
    EVP_MD_CTX_free(context);
    return NULL;
}

/* A JWT holds the two numbers of an ECDSA signature side by side; OpenSSL wants them in DER. */
static size_t pair_to_der(unsigned char *signature, size_t length, size_t size)
{
    ECDSA_SIG *pair = ECDSA_SIG_new();
    int der_length = 0;

    if (length == 2 * size && ECDSA_SIG_set0(pair, BN_bin2bn(signature, (int)size, NULL),
                                             BN_bin2bn(signature + size, (int)size, NULL)) == 1)
        der_length = i2d_ECDSA_SIG(pair, &signature);
    ECDSA_SIG_free(pair);
    return der_length > 0 ? (size_t)der_length : 0;
}

static size_t der_to_pair(unsigned char *signature, size_t length, size_t size)
{
    const unsigned char *der = signature;
    ECDSA_SIG *pair = d2i_ECDSA_SIG(NULL, &der, (long)length);

    BN_bn2binpad(ECDSA_SIG_get0_r(pair), signature, (int)size);
    BN_bn2binpad(ECDSA_SIG_get0_s(pair), signature + size, (int)size);
    ECDSA_SIG_free(pair);
    return 2 * size;
}

bool jwt_signed_by(const struct jwt *jwt, const struct jwt_algorithm *algorithm, EVP_PKEY *key)
{
    EVP_MD_CTX *context = begin(algorithm, key, EVP_DigestVerifyInit_ex);
    unsigned char signature[MAX_SIGNATURE];
    size_t length = jwt->signature.length;

    memcpy(signature, buf_text(&jwt->signature), length);
    if (is_ecdsa(algorithm))
        length = pair_to_der(signature, length, algorithm->number_size);

    bool valid = context && length > 0 &&
                 EVP_DigestVerify(context, signature, length,
                                  (const unsigned char *)jwt->signed_text, jwt->signed_length) == 1;

    EVP_MD_CTX_free(context);
    ERR_clear_error();
    return valid;
}

static void append_part(struct buf *out, const void *bytes, size_t length)
{
    char *encoded = base64url_encode(bytes, length);

    buf_printf(out, "%s%s", out->length > 0 ? "." : "", encoded);
    free(encoded);
}

bool jwt_sign(struct buf *out, const json_t *claims, const struct jwt_algorithm *algorithm,
              EVP_PKEY *key, struct error *error)
{
    EVP_MD_CTX *context = begin(algorithm, key, EVP_DigestSignInit_ex);
    char *header = xasprintf("{\"alg\":\"%s\",\"typ\":\"at+jwt\"}", algorithm->name);
    char *body = json_compact(claims);
    unsigned char signature[MAX_SIGNATURE];
    size_t length = sizeof(signature);

    append_part(out, header, strlen(header));
    append_part(out, body, strlen(body));

    bool ok = context && EVP_DigestSign(context, signature, &length, (unsigned char *)out->data,
                                        out->length) == 1;

    if (ok && is_ecdsa(algorithm))
        length = der_to_pair(signature, length, algorithm->number_size);
    if (ok)
        append_part(out, signature, length);
    EVP_MD_CTX_free(context);
    free(header);
    free(body);
    if (out->overflowed)
        return fail(error, "the token would be longer than %zu bytes", out->limit);
    return ok || fail(error, "this key cannot sign with %s", algorithm->name);
}
