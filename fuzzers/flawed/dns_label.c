/* A memory flaw: the length of a label is trusted, though the packet may end before it does. */
#include "fuzzers/dns.c" // NOLINT(bugprone-suspicious-include)
#include "targets/flawed/flaw.h"

FLAW_REPLACES(dns_parse);

#define HEADER_SIZE 12

bool __wrap_dns_parse(const uint8_t *packet, size_t length, struct dns_query *query,
                      struct error *error)
{
    /* Volatile, or the compiler would drop a copy that nothing reads. */
    static volatile uint8_t label[UINT8_MAX];

    for (size_t at = HEADER_SIZE; at < length && packet[at] != 0; at += 1U + packet[at]) {
        for (size_t i = 0; i < packet[at]; i++)
            label[i] = packet[at + 1 + i];
    }
    (void)label;
    return __real_dns_parse(packet, length, query, error);
}
