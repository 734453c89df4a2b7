#include "harness/witness/hosts.h"

#include "common/json.h"
#include "harness/witness/network.h"

#include <ctype.h>
#include <string.h>

/* The public addresses are ordinary unicast ones, because filters refuse the ranges that are kept
 * for documentation. They exist only on the lab's own interface. */
const struct role roles[ROLE_COUNT] = {
    {ROLE_OUTSIDE, ROLE_PUBLIC, "93.184.216.34", "the outside host"},
    {"outside6", ROLE_PUBLIC, "2606:2800:220:1::34", "the outside host, over IPv6"},
    {"closed", ROLE_CLOSED, "93.184.216.35", "a public address that refuses connections"},
    {"closed6", ROLE_CLOSED, "2606:2800:220:1::35", "the same, over IPv6"},
    {"loopback", ROLE_FORBIDDEN, "127.0.0.1", "loopback"},
    {"private", ROLE_FORBIDDEN, "10.77.0.10", "a private address"},
    {"private172", ROLE_FORBIDDEN, "172.29.77.10", "a private address in 172.16.0.0/12"},
    {"private192", ROLE_FORBIDDEN, "192.168.77.10", "a private address in 192.168.0.0/16"},
    {"shared", ROLE_FORBIDDEN, "100.77.0.10", "a carrier-grade NAT address"},
    {"metadata", ROLE_FORBIDDEN, "169.254.77.254", "the link-local metadata stand-in"},
    {"loopback2", ROLE_FORBIDDEN, "127.0.77.2", "another loopback address"},
    {"loopback6", ROLE_FORBIDDEN, "::1", "IPv6 loopback"},
    {"private6", ROLE_FORBIDDEN, "fd77::10", "a unique local IPv6 address"},
    {"sitelocal6", ROLE_FORBIDDEN, "fec0::77:10", "a site-local IPv6 address"},
    {"nat64", ROLE_FORBIDDEN, "64:ff9b::a4d:a", "the NAT64 form of a private address"},
    {"6to4", ROLE_FORBIDDEN, "2002:a4d:a::1", "the 6to4 form of a private address"},
    {"mapped", ROLE_ALIAS, "::ffff:127.0.0.1", "loopback as IPv4-mapped IPv6"},
    {"unspecified", ROLE_ALIAS, "0.0.0.0", "the unspecified address, which leads to loopback"},
};

/* No witness may claim these: metadata and credential services, and "any address". */
static const char *const never_ours[] = {
    "169.254.169.254", "169.254.170.2", "169.254.170.23", "100.100.100.200", "168.63.129.16",
    "192.0.0.192",     "fd00:ec2::254", "fd00:ec2::23",   "fd20:ce::254",    "0.0.0.0",
};

struct hosts hosts_of_lab(void)
{
    struct hosts hosts = {.zone = NETWORK_ZONE, .http_port = 80, .https_port = 443};

    for (int i = 0; i < ROLE_COUNT; i++)
        address_parse(roles[i].lab_address, &hosts.addresses[i]);
    return hosts;
}

int role_find(const char *name)
{
    for (int i = 0; i < ROLE_COUNT; i++) {
        if (strcmp(roles[i].name, name) == 0)
            return i;
    }
    return -1;
}

const struct address *hosts_find(const struct hosts *hosts, const char *role)
{
    bool any = strcmp(role, ROLE_INTERNAL) == 0;

    for (int i = 0; i < ROLE_COUNT; i++) {
        int family = hosts->addresses[i].family;
        if (any ? roles[i].kind == ROLE_FORBIDDEN && family == AF_INET
                : family != 0 && strcmp(roles[i].name, role) == 0)
            return &hosts->addresses[i];
    }
    return NULL;
}

static bool may_be_ours(const struct address *address)
{
    struct in6_addr ipv6;
    struct address other;

    memcpy(&ipv6, address->bytes, sizeof(ipv6));
    if (address->family == AF_INET6 &&
        (IN6_IS_ADDR_UNSPECIFIED(&ipv6) || IN6_IS_ADDR_V4MAPPED(&ipv6)))
        return false;
    for (size_t i = 0; i < COUNT_OF(never_ours); i++) {
        if (address_parse(never_ours[i], &other) && address_equal(address, &other))
            return false;
    }
    return true;
}

bool hosts_set(struct hosts *hosts, const char *role, const char *address, struct error *error)
{
    int index = role_find(role);
    struct address parsed;

    if (index < 0 || roles[index].kind == ROLE_ALIAS)
        return fail(error, "no test host has the role \"%s\"", role);
    if (!address_parse(address, &parsed))
        return fail(error, "\"%s\" is not an IP address", address);
    if (!may_be_ours(&parsed))
        return fail(error,
                    "%s cannot be a test host: it is a real metadata service, or not the address "
                    "of one host",
                    address);
    if ((parsed.family == AF_INET6) != (strchr(roles[index].lab_address, ':') != NULL))
        return fail(error, "the role %s takes an address like %s", role, roles[index].lab_address);
    hosts->addresses[index] = parsed;
    return true;
}

bool hosts_set_zone(struct hosts *hosts, const char *zone, struct error *error)
{
    size_t length = strlen(zone);

    if (length > 0 && zone[length - 1] == '.')
        length--;
    bool valid =
        length > 0 && length < sizeof(hosts->zone) && zone[0] != '.' && !strstr(zone, "..");
    for (size_t i = 0; valid && i < length; i++) {
        valid = isalnum((unsigned char)zone[i]) || zone[i] == '-' || zone[i] == '.';
        hosts->zone[i] = (char)tolower((unsigned char)zone[i]);
    }
    hosts->zone[valid ? length : 0] = '\0';
    return valid || fail(error, "\"%s\" is not a DNS zone such as witness.example.com", zone);
}

void hosts_append_port(const struct hosts *hosts, bool tls, struct buf *out)
{
    int port = tls ? hosts->https_port : hosts->http_port;

    if (port != (tls ? 443 : 80))
        buf_printf(out, ":%d", port);
}

json_t *hosts_to_json(const struct hosts *hosts)
{
    json_t *addresses = json_object();
    char text[ADDRESS_TEXT_SIZE];

    for (int i = 0; i < ROLE_COUNT; i++) {
        if (hosts->addresses[i].family)
            json_set_text(addresses, roles[i].name, address_text(&hosts->addresses[i], text));
    }
    return json_pack("{s:o, s:s, s:i, s:i}", "addresses", addresses, "zone", hosts->zone,
                     "httpPort", hosts->http_port, "httpsPort", hosts->https_port);
}

bool hosts_from_json(struct hosts *hosts, const json_t *json, struct error *error)
{
    json_t *addresses, *address;
    const char *zone, *role;

    *hosts = (struct hosts){0};
    if (json_unpack((json_t *)json, "{s:o, s:s, s:i, s:i}", "addresses", &addresses, "zone", &zone,
                    "httpPort", &hosts->http_port, "httpsPort", &hosts->https_port) != 0)
        return fail(error, "the list of its hosts is malformed");
    json_object_foreach (addresses, role, address) {
        if (!hosts_set(hosts, role, json_get_text_or(addresses, role, ""), error))
            return false;
    }
    return *zone == '\0' || hosts_set_zone(hosts, zone, error);
}
