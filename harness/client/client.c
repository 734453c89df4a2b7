#include "harness/client/internal.h"

enum {
    DEFAULT_TIMEOUT_MS = 30000
};

struct client *client_open(const struct client_options *options, struct error *error)
{
    struct client *client = xmalloc(sizeof(*client));

    *client = (struct client){
        .options = *options,
        .transport = options->url ? &http_transport : &stdio_transport,
        .server = {.transport = options->url ? "Streamable HTTP" : "stdio"},
        .mirrored = json_object(),
        .notifications = json_array(),
        .lines = LINE_READER_INIT(CLIENT_MESSAGE_LIMIT),
        .outbox = BUF_INIT(8 * CLIENT_MESSAGE_LIMIT),
    };
    TAILQ_INIT(&client->pending);
    TAILQ_INIT(&client->ended);
    if (!options->start_timeout_ms)
        client->options.start_timeout_ms = DEFAULT_TIMEOUT_MS;
    if (!options->call_timeout_ms)
        client->options.call_timeout_ms = DEFAULT_TIMEOUT_MS;

    if (client_shake_hands(client, error))
        return client;
    client_close(client);
    return NULL;
}

void client_abandon(struct client *client)
{
    if (!client)
        return;
    client_break(client, "the connection was closed");
    while (client_wait_any(client))
        continue;
    client->transport->close(client);
    json_decref(client->greeting);
    json_decref(client->mirrored);
    json_decref(client->notifications);
    free(client->session_id);
    free(client->problem);
    free(client);
}

void client_close(struct client *client)
{
    if (client && client->session_id && client_alive(client))
        http_end_session(client);
    client_abandon(client);
}

const struct server_info *client_server(const struct client *client)
{
    return &client->server;
}

const struct client_options *client_options_of(const struct client *client)
{
    return &client->options;
}

bool client_alive(const struct client *client)
{
    return !client_problem(client);
}

const char *client_problem(const struct client *client)
{
    return client->problem       ? client->problem
           : client->port_closed ? "nothing listens on the target's port"
                                 : NULL;
}

const json_t *client_notifications(const struct client *client)
{
    return client->notifications;
}

size_t client_pending(const struct client *client)
{
    return client->pending_count;
}
