/* The stdio transport: a message on each line. */
#include "harness/client/internal.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    READS_PER_PUMP = 64
};

static void flush(struct client *client)
{
    struct buf *outbox = &client->outbox;
    ssize_t written = write(client->options.to_server, buf_text(outbox) + client->outbox_sent,
                            outbox->length - client->outbox_sent);

    /* If the server has closed its input, the end of its output will tell. */
    if (written < 0 && errno != EAGAIN && errno != EINTR)
        client->outbox_sent = outbox->length;
    client->outbox_sent += written > 0 ? (size_t)written : 0;
    if (client->outbox_sent > outbox->length / 2) {
        buf_consume(outbox, client->outbox_sent);
        client->outbox_sent = 0;
    }
}

static bool queue(struct client *client, const struct buf *line)
{
    bool was_idle = client->outbox.length == 0;

    if (line->length >= client->outbox.limit - client->outbox.length)
        return false;
    buf_append(&client->outbox, line->data, line->length);
    buf_append_char(&client->outbox, '\n');
    if (was_idle)
        flush(client);
    return true;
}

static void send_call(struct client *client, struct exchange *exchange)
{
    if (!queue(client, &exchange->body))
        exchange_fail(exchange, CALL_BROKEN, "the target has stopped reading its input");
}

static void tell(struct client *client, const json_t *message)
{
    struct buf line = BUF_UNBOUNDED;

    json_append_to(&line, message, JSON_COMPACT);
    queue(client, &line);
    buf_free(&line);
}

static void cancel(struct client *client, struct exchange *exchange)
{
    if (exchange->call.outcome == CALL_TIMEOUT && exchange->call.request && !client->shaking_hands)
        client_notify(client, "notifications/cancelled",
                      json_pack("{s:O}", "requestId", exchange->id));
}

static void read_line(void *context, const char *line, size_t length)
{
    struct client *client = context;

    if (line)
        client_receive(client, line, length, NULL);
    else if (client->pending_count > 0)
        exchange_fail(TAILQ_FIRST(&client->pending), CALL_OVERSIZED,
                      "a line of the target's output passed the limit of 32 MiB");
}

static bool read_some(struct client *client)
{
    char chunk[64 * KIB];
    ssize_t length = read(client->options.from_server, chunk, sizeof(chunk));

    if (length > 0) {
        line_reader_feed(&client->lines, chunk, (size_t)length, read_line, client);
        client->skipped_bytes = client->lines.skipping ? client->skipped_bytes + (size_t)length : 0;
        if (client->skipped_bytes > CLIENT_MESSAGE_LIMIT)
            client_break(client, "the target flooded its output: 64 MiB with no end of line");
    } else if (length == 0 || (errno != EAGAIN && errno != EINTR)) {
        line_reader_feed(&client->lines, "\n", 1, read_line, client);
        client_break(client, "the target closed its output");
    }
    return length == (ssize_t)sizeof(chunk) && !client->problem;
}

static void pump(struct client *client, int timeout_ms)
{
    struct pollfd waits[] = {
        {client->problem ? -1 : client->options.from_server, POLLIN},
        {client->problem || !client->outbox.length ? -1 : client->options.to_server, POLLOUT},
    };

    if (poll(waits, COUNT_OF(waits), timeout_ms) <= 0)
        return;
    if (waits[1].revents)
        flush(client);
    for (int reads = 0; waits[0].revents && reads < READS_PER_PUMP && read_some(client);)
        reads++;
}

bool stdio_input_was_read(const struct client *client)
{
    int unread = 0;

    ioctl(client->options.to_server, FIONREAD, &unread);
    return client->outbox.length == 0 && unread == 0;
}

static void close_stdio(struct client *client)
{
    line_reader_free(&client->lines);
    buf_free(&client->outbox);
}

const struct transport stdio_transport = {send_call, tell, cancel, pump, close_stdio};
