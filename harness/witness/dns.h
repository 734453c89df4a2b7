/* DNS queries and their replies, as bytes. libevent's own server drops a malformed query without a
 * word, and the witness has to say why it refused one. */
#ifndef HARNESS_WITNESS_DNS_H
#define HARNESS_WITNESS_DNS_H

#include "common/error.h"
#include "common/net/address.h"

enum {
    DNS_PACKET_SIZE = 512,
    DNS_MAX_ANSWERS = 6,
    DNS_TYPE_A = 1,
    DNS_TYPE_AAAA = 28,
};

enum dns_status {
    DNS_OK = 0,
    DNS_MALFORMED = 1,
    DNS_REFUSED = 5,
};

struct dns_query {
    char name[256]; /* lower case, with no final dot; a byte that no host name holds becomes '?' */
    unsigned type;
    size_t length; /* of the header and the question */
};

struct dns_answer {
    enum dns_status status;
    struct address addresses[DNS_MAX_ANSWERS];
    size_t count;
};

bool dns_parse(const uint8_t *packet, size_t length, struct dns_query *query, struct error *error);

/* Writes the reply to `packet`, with a TTL of 0, and returns its length. `query` is NULL for a
 * packet that did not parse. Returns 0 if the packet deserves no reply at all. */
size_t dns_reply(const uint8_t *packet, size_t length, const struct dns_query *query,
                 const struct dns_answer *answer, uint8_t reply[DNS_PACKET_SIZE]);

#endif
