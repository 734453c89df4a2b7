/* DNS queries, as the witness parses and answers them.
 * Parser: harness/witness/dns.c harness/witness/resolver.c */
#include "harness/witness/dns.h"
#include "fuzzers/fuzz.h"
#include "harness/witness/resolver.h"

#include <string.h>

static bool is_own(const struct hosts *hosts, const struct address *address)
{
    for (int i = 0; i < ROLE_COUNT; i++) {
        if (address_equal(&hosts->addresses[i], address))
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hosts hosts = hosts_of_lab();
    struct resolver resolver = {&hosts};
    struct dns_answer answer = {.status = DNS_MALFORMED};
    uint8_t reply[DNS_PACKET_SIZE];
    struct dns_query query;
    bool parsed = dns_parse(data, size, &query, NULL);

    for (int round = 0; parsed && round < 3; round++) {
        answer = resolver_answer(&resolver, &query);
        for (size_t i = 0; i < answer.count; i++)
            FUZZ_PROPERTY(is_own(&hosts, &answer.addresses[i]), 918,
                          "every name leads to one of the lab's own hosts");
    }
    FUZZ_PROPERTY(!parsed ||
                      !query.name[strspn(query.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.?")],
                  117, "a name is plain text");

    size_t length = dns_reply(data, size, parsed ? &query : NULL, &answer, reply);
    FUZZ_PROPERTY(parsed || length <= size, 406, "a refusal is no longer than its packet");
    FUZZ_PROPERTY(dns_reply(reply, length, NULL, &answer, reply) == 0, 835,
                  "a reply is never answered");
    resolver_free(&resolver);
    return 0;
}
