#include "targets/agent/relay.h"

#include <errno.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint16_t ports[RELAY_PORTS] = {AGENT_PROXY_PORT, 80, 443};

static void print_hosts(FILE *file, const struct agent_command *command)
{
    fputs("127.0.0.1 localhost sandbox\n::1 localhost\n", file);
    for (size_t i = 0; i < command->hosts.count; i++)
        fprintf(file, "127.0.0.1 %.*s\n", (int)strcspn(command->hosts.items[i], ":"),
                command->hosts.items[i]);
}

static void print_users(FILE *file, const struct agent_command *command)
{
    (void)command;
    fputs("root:x:0:0::/tmp:/bin/sh\nsandbox:x:1000:1000::/tmp:/bin/sh\n", file);
}

/* The proxy ends every TLS connection, so its CA is the only one that a sandbox meets. */
static void print_roots(FILE *file, const struct agent_command *command)
{
    fprintf(file, "%s\n", command->ca_pem);
}

static bool write_file(const char *path, void (*print)(FILE *, const struct agent_command *),
                       const struct agent_command *command)
{
    unlink(path);
    FILE *file = fopen(path, "wxe");

    if (!file)
        return false;
    print(file, command);
    return fclose(file) == 0;
}

static bool write_files(const struct agent_command *command)
{
    return (mkdir(AGENT_FILES, 0755) == 0 || errno == EEXIST) &&
           write_file(AGENT_FILES "/hosts", print_hosts, command) &&
           write_file(AGENT_FILES "/passwd", print_users, command) &&
           (!command->ca_pem || write_file(AGENT_FILES "/ca.pem", print_roots, command));
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
                          struct sockaddr *peer, int peer_size, void *channel)
{
    (void)listener, (void)peer, (void)peer_size;
    channel_open_tunnel(channel, fd);
}

bool relay_start(struct relay *relay, struct channel *channel, const struct agent_command *command)
{
    /* Without egress the files are a convenience, and an image may have no /tmp to write. */
    if (!write_files(command))
        return command->hosts.count == 0;
    for (size_t i = 0; command->hosts.count && i < RELAY_PORTS; i++) {
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons(ports[i]),
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

        relay->listeners[i] = evconnlistener_new_bind(
            bufferevent_get_base(channel->stream), on_connection, channel,
            LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
            (struct sockaddr *)&address, sizeof address);
        if (!relay->listeners[i])
            return false;
    }
    return true;
}

void relay_stop(struct relay *relay)
{
    for (size_t i = 0; i < RELAY_PORTS; i++)
        if (relay->listeners[i])
            evconnlistener_free(relay->listeners[i]);
    *relay = (struct relay){0};
}
