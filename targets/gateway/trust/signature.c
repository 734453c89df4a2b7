#include "targets/gateway/trust/signature.h"

#include "common/encoding.h"
#include "common/file.h"

#include <openssl/pem.h>
#include <string.h>

#define SIGNATURE_SIZE 64

EVP_PKEY *signature_read_key(const char *path, bool private_key, struct error *error)
{
    struct buf text = BUF_INIT(64 * KIB);
    char no_passphrase[] = "";

    if (!file_read_text(path, &text, error)) {
        buf_free(&text);
        return NULL;
    }

    BIO *pem = BIO_new_mem_buf(buf_text(&text), (int)text.length);
    EVP_PKEY *key = (private_key ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(pem, NULL, NULL,
                                                                                  no_passphrase);

    if (!key || !EVP_PKEY_is_a(key, "ED25519")) {
        error_set(error, "%s holds no Ed25519 %s key in PEM", path,
                  private_key ? "private" : "public");
        EVP_PKEY_free(key);
        key = NULL;
    }
    BIO_free(pem);
    buf_free(&text);
    return key;
}

static bool save_pem(BIO *pem, const char *path, mode_t mode, struct error *error)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(pem, &bytes);

    return file_replace(path, bytes, (size_t)length, mode, error);
}

bool signature_make_key(const char *path, struct error *error)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    BIO *private_pem = BIO_new(BIO_s_secmem()), *public_pem = BIO_new(BIO_s_mem());
    char *public_path = xasprintf("%s.pub", path);
    bool ok = key && PEM_write_bio_PrivateKey(private_pem, key, NULL, NULL, 0, NULL, NULL) &&
                      PEM_write_bio_PUBKEY(public_pem, key)
                  ? save_pem(public_pem, public_path, 0644, error) &&
                        save_pem(private_pem, path, 0600, error)
                  : fail(error, "cannot make an Ed25519 key");

    free(public_path);
    BIO_free(public_pem);
    BIO_free(private_pem);
    EVP_PKEY_free(key);
    return ok;
}

char *signature_make(EVP_PKEY *key, const char *message)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned char bytes[SIGNATURE_SIZE];
    size_t size = sizeof(bytes);
    bool ok =
        context && EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
        EVP_DigestSign(context, bytes, &size, (const unsigned char *)message, strlen(message)) == 1;

    EVP_MD_CTX_free(context);
    return ok ? base64_encode(bytes, size) : NULL;
}

bool signature_holds(EVP_PKEY *key, const char *message, const char *signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    struct buf bytes = BUF_INIT(2 * SIGNATURE_SIZE);
    bool holds = context && base64_decode(signature, strlen(signature), &bytes) &&
                 EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
                 EVP_DigestVerify(context, (const unsigned char *)buf_text(&bytes), bytes.length,
                                  (const unsigned char *)message, strlen(message)) == 1;

    buf_free(&bytes);
    EVP_MD_CTX_free(context);
    return holds;
}
