#include "targets/gateway/audit/chain.h"

#include "common/encoding.h"
#include "common/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/core_names.h>
#include <string.h>

#define BEFORE_HASH ",\"hash\":\""
#define AFTER_HASH "\"}"
#define LENGTH(literal) (sizeof(literal) - 1)

enum {
    SEAL_LENGTH = LENGTH(BEFORE_HASH) + CHAIN_HASH_LENGTH + LENGTH(AFTER_HASH),
    MIN_KEY = 16,
    MAX_DIGITS = 18,
};

bool chain_use_key(struct chain *chain, const void *key, size_t length, struct error *error)
{
    char digest[] = "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, LENGTH(digest)), OSSL_PARAM_END};

    if (length < MIN_KEY)
        return fail(error, "a key needs %d bytes or more", MIN_KEY);

    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);

    chain->mac = EVP_MAC_CTX_new(hmac);
    EVP_MAC_free(hmac);
    return EVP_MAC_init(chain->mac, key, length, parameters) == 1 ||
           fail(error, "HMAC is not available");
}

bool chain_init(struct chain *chain, const char *key_file, struct error *error)
{
    struct buf key = BUF_INIT(4 * KIB);

    *chain = (struct chain){.digest = EVP_MD_CTX_new()};
    memset(chain->head.hash, '0', CHAIN_HASH_LENGTH);
    if (EVP_DigestInit_ex(chain->digest, EVP_sha256(), NULL) != 1)
        return fail(error, "SHA-256 is not available");

    bool ok =
        !key_file ||
        (file_read(key_file, &key, error) &&
         (chain_use_key(chain, key.data, key.length, error) || fail_within(error, "%s", key_file)));

    buf_free(&key);
    return ok;
}

void chain_free(struct chain *chain)
{
    EVP_MD_CTX_free(chain->digest);
    EVP_MAC_CTX_free(chain->mac);
}

static struct chain_head next_head(struct chain *chain, const char *record, size_t length)
{
    const unsigned char *previous = (const unsigned char *)chain->head.hash;
    struct chain_head next = {.sequence = chain->head.sequence + 1};
    unsigned char hash[CHAIN_HASH_LENGTH / 2];
    size_t size;
    bool ok = chain->mac ? EVP_MAC_init(chain->mac, NULL, 0, NULL) &&
                               EVP_MAC_update(chain->mac, previous, CHAIN_HASH_LENGTH) &&
                               EVP_MAC_update(chain->mac, (const unsigned char *)record, length) &&
                               EVP_MAC_final(chain->mac, hash, &size, sizeof(hash))
                         : EVP_DigestInit_ex2(chain->digest, NULL, NULL) &&
                               EVP_DigestUpdate(chain->digest, previous, CHAIN_HASH_LENGTH) &&
                               EVP_DigestUpdate(chain->digest, record, length) &&
                               EVP_DigestFinal_ex(chain->digest, hash, NULL);

    if (!ok)
        abort();
    hex_encode(hash, sizeof(hash), next.hash);
    return next;
}

bool chain_seal(struct chain *chain, struct buf *out, size_t start)
{
    chain->head = next_head(chain, buf_text(out) + start, out->length - start);
    buf_append_text(out, BEFORE_HASH);
    buf_append(out, chain->head.hash, CHAIN_HASH_LENGTH);
    buf_append_text(out, AFTER_HASH "\n");
    return !out->overflowed;
}

bool chain_read_head(struct chain_head *head, const char *line, size_t length, struct error *error)
{
    size_t at = LENGTH(CHAIN_RECORD_START);

    if (length <= at + SEAL_LENGTH || memcmp(line, CHAIN_RECORD_START, at) != 0)
        return fail(error, "not a record of the audit log");

    const char *seal = line + length - SEAL_LENGTH;

    *head = (struct chain_head){0};
    for (size_t last = at + MAX_DIGITS; at < last && isdigit((unsigned char)line[at]); at++)
        head->sequence = head->sequence * 10 + (uint64_t)(line[at] - '0');
    memcpy(head->hash, seal + LENGTH(BEFORE_HASH), CHAIN_HASH_LENGTH);
    if (head->sequence == 0 || memcmp(seal, BEFORE_HASH, LENGTH(BEFORE_HASH)) != 0 ||
        strspn(head->hash, "0123456789abcdef") != CHAIN_HASH_LENGTH ||
        memcmp(line + length - LENGTH(AFTER_HASH), AFTER_HASH, LENGTH(AFTER_HASH)) != 0)
        return fail(error, "the record lacks its number or its hash");
    return true;
}

bool chain_follow(struct chain *chain, const char *line, size_t length, struct error *error)
{
    struct chain_head claimed;

    if (!chain_read_head(&claimed, line, length, error))
        return false;

    struct chain_head next = next_head(chain, line, length - SEAL_LENGTH);

    if (claimed.sequence != next.sequence)
        return fail(error, "record %" PRIu64 " stands where record %" PRIu64 " should",
                    claimed.sequence, next.sequence);
    if (strcmp(claimed.hash, next.hash) != 0)
        return fail(error, "record %" PRIu64 " was altered, or the key is wrong", next.sequence);
    chain->head = next;
    return true;
}

bool chain_is_torn_record(const char *bytes, size_t length)
{
    size_t start = LENGTH(CHAIN_RECORD_START);

    return memcmp(bytes, CHAIN_RECORD_START, length < start ? length : start) == 0;
}
