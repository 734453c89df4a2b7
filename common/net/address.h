/* IP addresses as values. Nothing here judges an address. */
#ifndef COMMON_NET_ADDRESS_H
#define COMMON_NET_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + 2)

struct address {
    int family; /* AF_INET, AF_INET6, or 0 for no address */
    uint8_t bytes[16];
};

/* Only the standard forms: four decimal parts, or IPv6 with or without brackets. */
bool address_parse(const char *text, struct address *address);
bool address_from_socket(const struct sockaddr *socket, struct address *address);
socklen_t address_to_socket(const struct address *address, int port,
                            struct sockaddr_storage *socket);

/* Both return `text`. As the host of a URL, IPv6 is in brackets. */
char *address_text(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
char *address_url_host(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* 4 or 16. */
size_t address_size(const struct address *address);
bool address_equal(const struct address *left, const struct address *right);

#endif
