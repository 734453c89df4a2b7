#include "harness/witness/interface.h"

#include "common/file.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>

/* Connecting a datagram socket consults the routes and sends nothing. */
static bool is_routed(const struct address *address)
{
    struct sockaddr_storage storage;
    socklen_t length = address_to_socket(address, 9, &storage);
    int fd = socket(address->family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool routed = fd >= 0 && connect(fd, (struct sockaddr *)&storage, length) == 0;

    fd_close(&fd);
    return routed;
}

/* Netlink, because an IPv6 address that is added by ioctl cannot be used at once. */
static bool add_address(int netlink, const struct address *address)
{
    size_t size = address_size(address);
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg message;
        struct rtattr attribute;
        uint8_t bytes[16];
    } request = {
        .header = {.nlmsg_len = (uint32_t)(sizeof(request) - sizeof(request.bytes) + size),
                   .nlmsg_type = RTM_NEWADDR,
                   .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE},
        .message = {.ifa_family = (uint8_t)address->family,
                    .ifa_prefixlen = (uint8_t)(size * 8),
                    .ifa_flags = IFA_F_NODAD,
                    .ifa_index = if_nametoindex("lo")},
        .attribute = {.rta_len = (unsigned short)RTA_LENGTH(size), .rta_type = IFA_LOCAL},
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } reply;

    memcpy(request.bytes, address->bytes, size);
    if (send(netlink, &request, request.header.nlmsg_len, 0) < 0 ||
        recv(netlink, &reply, sizeof(reply), 0) < (ssize_t)sizeof(reply))
        return false;
    errno = -reply.outcome.error;
    return errno == 0 || errno == EEXIST;
}

bool interface_add_hosts(struct hosts *hosts, struct error *error)
{
    bool added = true;

    if (is_routed(hosts_find(hosts, ROLE_OUTSIDE)))
        return fail(error, "the network is not sealed, so the test hosts were not added to it");
    int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (netlink < 0)
        return fail_errno(error, "cannot open a netlink socket");

    for (int i = 0; added && i < ROLE_COUNT; i++) {
        struct address *address = &hosts->addresses[i];
        bool implied =
            roles[i].kind == ROLE_ALIAS || (address->family == AF_INET && address->bytes[0] == 127);
        if (implied || add_address(netlink, address))
            continue;
        if (address->family == AF_INET)
            added = fail_errno(error, "cannot add the test host %s", roles[i].lab_address);
        address->family = 0;
    }
    fd_close(&netlink);
    return added;
}
