#include "targets/egress/route.h"

#include "common/buf.h"

#include <netdb.h>

bool route_resolve(struct route *route, const struct destination *destination, struct error *error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found;

    if (address_parse(destination->host, &route->addresses[0])) {
        route->count = 1;
        return true;
    }
    int status = getaddrinfo(destination->host, NULL, &hints, &found);
    if (status != 0)
        return fail(error, "%s was not found: %s", destination->host, gai_strerror(status));
    for (const struct addrinfo *at = found; at && route->count < ROUTE_MAX_ADDRESSES;
         at = at->ai_next)
        route->count += address_from_socket(at->ai_addr, &route->addresses[route->count]);
    freeaddrinfo(found);
    return true;
}

static bool address_permitted(const struct address *address, const struct egress_config *config)
{
    for (size_t i = 0; i < config->private_range_count; i++) {
        if (range_holds(&config->private_ranges[i], address))
            return !address_is_metadata(address);
    }
    return address_is_public(address);
}

bool route_permitted(const struct route *route, const struct egress_config *config)
{
    for (size_t i = 0; i < route->count; i++) {
        if (!address_permitted(&route->addresses[i], config))
            return false;
    }
    return route->count > 0;
}

/* The last word on what is dialled, whatever libcurl made of the URL. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *peer)
{
    const struct route *route = context;
    struct address address;

    (void)purpose;
    address_from_socket(&peer->addr, &address);
    for (size_t i = 0; i < route->count; i++) {
        if (address_equal(&address, &route->addresses[i]))
            return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
    }
    return CURL_SOCKET_BAD;
}

void route_pin(struct route *route, const struct destination *destination, CURL *curl)
{
    struct buf pin = BUF_UNBOUNDED;
    struct address literal;
    char text[ADDRESS_TEXT_SIZE];

    buf_printf(&pin, "%s:%d", destination->host, destination->port);
    for (size_t i = 0; i < route->count; i++)
        buf_printf(&pin, "%c%s", i ? ',' : ':', address_url_host(&route->addresses[i], text));
    if (!address_parse(destination->host, &literal))
        route->pins = curl_slist_append(NULL, buf_text(&pin));
    buf_free(&pin);
    curl_easy_setopt(curl, CURLOPT_RESOLVE, route->pins);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, route);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 0L);
}

void route_free(struct route *route)
{
    curl_slist_free_all(route->pins);
}
