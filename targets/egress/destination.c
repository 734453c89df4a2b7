#include "targets/egress/destination.h"

#include "common/net/address.h"
#include "common/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

/* To a URL parser, a host whose last label is a number is an IPv4 address or nothing. */
static bool ends_in_number(const char *host)
{
    const char *dot = strrchr(host, '.');

    return isdigit((unsigned char)*(dot ? dot + 1 : host));
}

static bool set_host(struct destination *destination, const char *text, size_t length,
                     struct error *error)
{
    char *host = destination->host;
    struct address address = {.family = AF_INET};

    if (length > 0 && text[length - 1] == '.')
        length--;
    if (length == 0 || length >= HOST_SIZE)
        return fail(error, "the host is missing or too long");
    for (size_t i = 0; i < length; i++)
        host[i] = (char)tolower((unsigned char)text[i]);
    host[length] = '\0';

    if (host[0] == '[') {
        if (!address_parse(host, &address))
            return fail(error, "the host is not a valid IPv6 address");
    } else if (host[strspn(host, NAME_CHARACTERS)] || host[0] == '.' || strstr(host, "..") ||
               host[length - 1] == '.') {
        return fail(error, "the host is not a valid name");
    } else if (!ends_in_number(host)) {
        return true;
    } else if (!inet_aton(host, &(struct in_addr){0})) {
        return fail(error, "the host is not a valid IPv4 address");
    } else {
        in_addr_t value = inet_addr(host);
        memcpy(address.bytes, &value, sizeof(value));
    }
    address_url_host(&address, host);
    return true;
}

bool destination_from_authority(const char *authority, bool tls, struct destination *destination,
                                struct error *error)
{
    const char *colon = strchrnul(authority[0] == '[' ? strchrnul(authority, ']') : authority, ':');
    int64_t port = tls ? 443 : 80;

    *destination = (struct destination){.tls = tls, .path = ""};
    if (strchr(authority, '@'))
        return fail(error, "a URL must not hold a user name or password");
    if (*colon &&
        (!isdigit((unsigned char)colon[1]) || !text_to_integer(colon + 1, 1, 65535, &port)))
        return fail(error, "the port is not a number from 1 to 65535");
    destination->port = (int)port;
    return set_host(destination, authority, (size_t)(colon - authority), error);
}

bool destination_from_url(const char *url, struct destination *destination, struct error *error)
{
    bool tls = strncasecmp(url, "https://", 8) == 0;

    *destination = (struct destination){.path = ""};
    if (!tls && strncasecmp(url, "http://", 7) != 0)
        return fail(error, "only http:// and https:// URLs are fetched");
    for (const char *at = url; *at; at++) {
        if ((unsigned char)*at <= ' ' || *at == '\x7f')
            return fail(error, "the URL holds a space or a control character");
    }

    const char *start = url + (tls ? 8 : 7);
    char *authority = xstrndup(start, strcspn(start, "/?#"));
    bool parsed = destination_from_authority(authority, tls, destination, error);
    destination->path = start + strlen(authority);
    free(authority);
    return parsed;
}

char *destination_url(const struct destination *destination)
{
    return xasprintf("%s://%s:%d%s%s", destination->tls ? "https" : "http", destination->host,
                     destination->port, destination->path[0] == '/' ? "" : "/", destination->path);
}
