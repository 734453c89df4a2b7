/* The hash chain of the audit log. A line is a JSON object whose last member is "hash": SHA-256, or
 * HMAC-SHA-256, of the previous line's hash in hex and this line's bytes up to `,"hash"`. */
#ifndef TARGETS_GATEWAY_AUDIT_CHAIN_H
#define TARGETS_GATEWAY_AUDIT_CHAIN_H

#include <openssl/evp.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/buf.h"
#include "common/error.h"

#define CHAIN_RECORD_START "{\"schema\":1,\"seq\":"

enum {
    CHAIN_HASH_LENGTH = 64,
    CHAIN_MAX_LINE = 1 << 20
};

struct chain_head {
    uint64_t sequence;
    char hash[CHAIN_HASH_LENGTH + 1];
};

struct chain {
    struct chain_head head;
    EVP_MD_CTX *digest;
    EVP_MAC_CTX *mac; /* NULL without a key */
};

/* `key_file` may be NULL. The chain must be freed even on failure. */
bool chain_init(struct chain *chain, const char *key_file, struct error *error);
bool chain_use_key(struct chain *chain, const void *key, size_t length, struct error *error);
void chain_free(struct chain *chain);

/* Ends the record that begins at `start` in `out` with its hash, and advances the head. */
bool chain_seal(struct chain *chain, struct buf *out, size_t start);

/* Checks that a line (without its newline) follows the head, and advances the head. */
bool chain_follow(struct chain *chain, const char *line, size_t length, struct error *error);

/* Reads what a line claims, checking only its form. */
bool chain_read_head(struct chain_head *head, const char *line, size_t length, struct error *error);

/* Whether bytes after the last newline could be a write that a kill cut short. */
bool chain_is_torn_record(const char *bytes, size_t length);

#endif
