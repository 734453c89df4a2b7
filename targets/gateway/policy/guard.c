#include "targets/gateway/policy/guard.h"

#include <string.h>

/* Whether an authority is this host, with or without a port. */
static bool names_host(const char *authority, const char *host)
{
    size_t length = host ? strlen(host) : 0;

    if (!host || strncasecmp(authority, host, length) != 0)
        return false;

    const char *rest = authority + length;

    return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static bool names_loopback(const char *authority)
{
    return names_host(authority, "127.0.0.1") || names_host(authority, "localhost") ||
           names_host(authority, "[::1]");
}

bool guard_host(const struct gateway *gateway, const char *host)
{
    const json_t *hosts = gateway->config->listen.hosts;

    if (!host)
        return false;
    for (size_t i = 0; i < json_array_size(hosts); i++)
        if (names_host(host, json_string_value(json_array_get(hosts, i))))
            return true;
    return names_loopback(host) || names_host(host, gateway->host);
}

/* Another port of this machine is another application, so only our own counts. */
static bool is_own_loopback(const struct gateway *gateway, const char *origin)
{
    const char *scheme = gateway->config->listen.certificate_file ? "https://" : "http://";
    const char *port = strrchr(origin, ':');

    return strncmp(origin, scheme, strlen(scheme)) == 0 &&
           names_loopback(origin + strlen(scheme)) && strtol(port + 1, NULL, 10) == gateway->port;
}

bool guard_origin(const struct gateway *gateway, const char *origin)
{
    const json_t *origins = gateway->config->listen.origins;

    if (!origin)
        return true;
    for (size_t i = 0; i < json_array_size(origins); i++)
        if (strcasecmp(origin, json_string_value(json_array_get(origins, i))) == 0)
            return true;
    return strcasecmp(origin, gateway->origin) == 0 || is_own_loopback(gateway, origin);
}

bool guard_content_type(const char *content_type)
{
    static const char json[] = "application/json";

    if (!content_type || strncasecmp(content_type, json, sizeof(json) - 1) != 0)
        return false;

    const char *rest = content_type + sizeof(json) - 1;

    rest += strspn(rest, " \t");
    return !*rest || *rest == ';';
}
