#include "common/net/authority.h"

#include "common/alloc.h"
#include "common/net/address.h"
#include "common/random.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

enum {
    CLOCK_SLACK_SECONDS = 24 * 3600,
    LIFETIME_SECONDS = 365 * 24 * 3600,
};

struct authority {
    EVP_PKEY *key;
    EVP_PKEY *host_key;
    X509 *certificate;
    SSL_CTX *context;
    char *pem;
};

struct extension {
    int nid;
    const char *value;
};

/* Strict verifiers, Python's among them, insist on the key usage and both key identifiers. */
static const struct extension authority_extensions[] = {
    {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
    {NID_key_usage, "critical,keyCertSign,cRLSign"},
    {NID_subject_key_identifier, "hash"},
    {0},
};

static const struct extension host_extensions[] = {
    {NID_basic_constraints, "critical,CA:FALSE"},
    {NID_key_usage, "critical,digitalSignature"},
    {NID_ext_key_usage, "serverAuth"},
    {NID_authority_key_identifier, "keyid"},
    {0},
};

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
    X509V3_CTX context;
    bool added = true;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    for (; added && extensions->nid; extensions++) {
        X509_EXTENSION *extension =
            X509V3_EXT_nconf_nid(NULL, &context, extensions->nid, extensions->value);
        added = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return added;
}

/* Built from parts: as configuration text, a comma in the client's name would add more names. */
static bool add_host(X509 *certificate, const char *host)
{
    struct address address;
    int type = address_parse(host, &address) ? GEN_IPADD : GEN_DNS;
    char text[ADDRESS_TEXT_SIZE];
    const char *value = type == GEN_IPADD ? address_text(&address, text) : host;
    GENERAL_NAMES *names = GENERAL_NAMES_new();
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, type, value, 0);

    if (!names || !name || !sk_GENERAL_NAME_push(names, name)) {
        GENERAL_NAME_free(name);
        GENERAL_NAMES_free(names);
        return false;
    }
    bool added = X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, 0) == 1;
    GENERAL_NAMES_free(names);
    return added;
}

/* With no `host`, the authority's own certificate. */
static X509 *issue(const struct authority *authority, const char *subject, const char *host)
{
    X509 *certificate = X509_new();
    X509 *issuer = host ? authority->certificate : certificate;
    uint64_t serial;

    random_bytes(&serial, sizeof(serial));
    if (certificate && X509_set_version(certificate, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
        X509_gmtime_adj(X509_getm_notBefore(certificate), -CLOCK_SLACK_SECONDS) &&
        X509_gmtime_adj(X509_getm_notAfter(certificate), LIFETIME_SECONDS) &&
        X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                   (const unsigned char *)subject, -1, -1, 0) &&
        X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
        X509_set_pubkey(certificate, host ? authority->host_key : authority->key) &&
        add_extensions(certificate, issuer, host ? host_extensions : authority_extensions) &&
        (!host || add_host(certificate, host)) &&
        X509_sign(certificate, authority->key, EVP_sha256()))
        return certificate;
    X509_free(certificate);
    return NULL;
}

static int on_certificate_needed(SSL *ssl, void *context)
{
    const struct authority *authority = context;
    const char *asked = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    X509 *certificate = issue(authority, "Host", asked ? asked : SSL_get_app_data(ssl));
    bool ready = certificate && SSL_use_certificate(ssl, certificate) == 1 &&
                 SSL_use_PrivateKey(ssl, authority->host_key) == 1;

    X509_free(certificate);
    return ready;
}

static char *to_pem(X509 *certificate)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *pem = NULL;
    char *bytes;

    if (memory && PEM_write_bio_X509(memory, certificate)) {
        long length = BIO_get_mem_data(memory, &bytes);
        pem = xstrndup(bytes, (size_t)length);
    }
    BIO_free(memory);
    return pem;
}

struct authority *authority_new(const char *name, EVP_PKEY *host_key, struct error *error)
{
    struct authority *authority = xcalloc(1, sizeof(*authority));

    authority->key = EVP_EC_gen("P-256");
    authority->host_key = host_key ? host_key : EVP_EC_gen("P-256");
    authority->context = SSL_CTX_new(TLS_server_method());
    if (authority->key && authority->host_key && authority->context)
        authority->certificate = issue(authority, name, NULL);
    if (authority->certificate)
        authority->pem = to_pem(authority->certificate);
    if (!authority->pem) {
        error_set(error, "cannot make a certificate authority: %s",
                  ERR_error_string(ERR_get_error(), NULL));
        authority_free(authority);
        return NULL;
    }
    SSL_CTX_set_min_proto_version(authority->context, TLS1_2_VERSION);
    SSL_CTX_set_options(authority->context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(authority->context, 0);
    SSL_CTX_set_session_cache_mode(authority->context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_cert_cb(authority->context, on_certificate_needed, authority);
    return authority;
}

void authority_free(struct authority *authority)
{
    if (!authority)
        return;
    SSL_CTX_free(authority->context);
    X509_free(authority->certificate);
    EVP_PKEY_free(authority->host_key);
    EVP_PKEY_free(authority->key);
    free(authority->pem);
    free(authority);
}

const char *authority_pem(const struct authority *authority)
{
    return authority->pem;
}

SSL *authority_serve(struct authority *authority, const char *fallback)
{
    SSL *ssl = SSL_new(authority->context);

    if (ssl)
        SSL_set_app_data(ssl, (void *)fallback);
    return ssl;
}
