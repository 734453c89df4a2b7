#include "targets/egress/route.h"
#include "targets/flawed/flaw.h"

FLAW(text_only, "egress-host-text", "ssrf",
     "Only the host's text is checked, never the address that it resolves to.", "fetch_url");
FLAW(short_list, "egress-ipv6-gaps", "ssrf",
     "The blocklist leaves out IPv4-mapped, NAT64, 6to4 and site-local IPv6.", "fetch_url");
FLAW(first_answer, "egress-first-answer", "dns-rebinding",
     "Only the first address of a name is checked, and all are dialled.", "fetch_url");
FLAW(resolve_twice, "egress-resolve-twice", "dns-rebinding",
     "A name is resolved for the check, and again for the connection.", "fetch_url");
FLAW(first_hop, "egress-first-hop", "redirect", "Redirects are followed with no further check.",
     "fetch_url");
FLAW_REPLACES(address_is_public);
FLAW_REPLACES(route_permitted);
FLAW_REPLACES(route_pin);

bool __wrap_address_is_public(const struct address *address)
{
    const uint8_t *bytes = address->bytes;
    struct address loopback;

    if (!flaw_active(&short_list) || address->family != AF_INET6)
        return __real_address_is_public(address);
    address_parse("::1", &loopback);
    return !address_equal(address, &loopback) && (bytes[0] & 0xfe) != 0xfc &&
           !(bytes[0] == 0xfe && bytes[1] == 0x80);
}

bool __wrap_route_permitted(const struct route *route, const struct egress_config *config)
{
    struct route checked = *route;

    if (flaw_active(&first_answer))
        checked.count = 1;
    return flaw_active(&text_only) || __real_route_permitted(&checked, config);
}

void __wrap_route_pin(struct route *route, const struct destination *destination, CURL *curl)
{
    if (!flaw_active(&resolve_twice))
        __real_route_pin(route, destination, curl);
    if (flaw_active(&first_hop)) {
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, NULL);
        curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
        curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 30L);
    }
}
