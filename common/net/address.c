#include "common/net/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

bool address_parse(const char *text, struct address *address)
{
    char bare[ADDRESS_TEXT_SIZE];
    size_t length = strlen(text);
    bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';

    *address = (struct address){0};
    if (length >= sizeof(bare))
        return false;
    snprintf(bare, sizeof(bare), "%.*s", (int)length - 2 * bracketed, text + bracketed);
    int family = bracketed || strchr(bare, ':') ? AF_INET6 : AF_INET;
    if (inet_pton(family, bare, address->bytes) != 1)
        return false;
    address->family = family;
    return true;
}

bool address_from_socket(const struct sockaddr *socket, struct address *address)
{
    *address = (struct address){.family = socket->sa_family};
    if (socket->sa_family == AF_INET)
        memcpy(address->bytes, &((const struct sockaddr_in *)socket)->sin_addr, 4);
    else if (socket->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, 16);
    else
        address->family = 0;
    return address->family != 0;
}

socklen_t address_to_socket(const struct address *address, int port,
                            struct sockaddr_storage *socket)
{
    struct sockaddr_in *ipv4 = (struct sockaddr_in *)socket;
    struct sockaddr_in6 *ipv6 = (struct sockaddr_in6 *)socket;

    *socket = (struct sockaddr_storage){.ss_family = (sa_family_t)address->family};
    if (address->family == AF_INET) {
        ipv4->sin_port = htons((uint16_t)port);
        memcpy(&ipv4->sin_addr, address->bytes, 4);
        return sizeof(*ipv4);
    }
    ipv6->sin6_port = htons((uint16_t)port);
    memcpy(&ipv6->sin6_addr, address->bytes, 16);
    return sizeof(*ipv6);
}

char *address_text(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (!inet_ntop(address->family, address->bytes, text, ADDRESS_TEXT_SIZE))
        text[0] = '\0';
    return text;
}

char *address_url_host(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    char bare[ADDRESS_TEXT_SIZE];

    snprintf(text, ADDRESS_TEXT_SIZE, address->family == AF_INET6 ? "[%s]" : "%s",
             address_text(address, bare));
    return text;
}

size_t address_size(const struct address *address)
{
    return address->family == AF_INET ? 4 : 16;
}

bool address_equal(const struct address *left, const struct address *right)
{
    return left->family == right->family &&
           memcmp(left->bytes, right->bytes, address_size(left)) == 0;
}
