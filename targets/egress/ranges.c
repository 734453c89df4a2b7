#include "targets/egress/ranges.h"

#include "common/text.h"

#include <string.h>

/* Outside 2000::/3 no IPv6 address is public, which takes care of loopback, IPv4-mapped, NAT64,
 * unique local, link-local, site-local and multicast. */
static const char *const unicast[] = {"0.0.0.0/0", "2000::/3", NULL};

static const char *const special[] = {
    "0.0.0.0/8",       /* this host */
    "10.0.0.0/8",      /* private */
    "100.64.0.0/10",   /* carrier-grade NAT */
    "127.0.0.0/8",     /* loopback */
    "172.16.0.0/12",   /* private */
    "192.0.0.0/24",    /* protocol assignments */
    "192.0.2.0/24",    /* documentation */
    "192.88.99.0/24",  /* 6to4 relays */
    "192.168.0.0/16",  /* private */
    "198.18.0.0/15",   /* benchmarking */
    "198.51.100.0/24", /* documentation */
    "203.0.113.0/24",  /* documentation */
    "224.0.0.0/3",     /* multicast, reserved and broadcast */
    "2001::/23",       /* protocol assignments, Teredo among them */
    "2001:db8::/32",   /* documentation */
    "2002::/16",       /* 6to4 */
    "3fff::/20",       /* documentation */
    NULL,
};

static const char *const metadata[] = {
    "169.254.0.0/16", "100.100.100.200", "168.63.129.16", "192.0.0.192", "fe80::/10",
    "fd00:ec2::/32",  "fd20:ce::254",    "::ffff:0:0/96", NULL,
};

bool range_parse(const char *text, struct range *range)
{
    const char *slash = strchrnul(text, '/');
    char *base = xstrndup(text, (size_t)(slash - text));
    bool parsed = address_parse(base, &range->base);
    int64_t bits = (int64_t)address_size(&range->base) * 8;

    free(base);
    parsed = parsed && (!*slash || text_to_integer(slash + 1, 0, bits, &bits));
    range->bits = (unsigned)bits;
    return parsed;
}

bool range_holds(const struct range *range, const struct address *address)
{
    unsigned whole = range->bits / 8, rest = range->bits % 8;

    return address->family == range->base.family &&
           memcmp(address->bytes, range->base.bytes, whole) == 0 &&
           (rest == 0 || (address->bytes[whole] ^ range->base.bytes[whole]) >> (8 - rest) == 0);
}

static bool is_listed(const char *const *list, const struct address *address)
{
    struct range range;

    for (; *list; list++) {
        if (!range_parse(*list, &range))
            abort();
        if (range_holds(&range, address))
            return true;
    }
    return false;
}

bool address_is_public(const struct address *address)
{
    return is_listed(unicast, address) && !is_listed(special, address) &&
           !address_is_metadata(address);
}

bool address_is_metadata(const struct address *address)
{
    return is_listed(metadata, address);
}
