/* An upstream that is a child process. The messages of one turn of the loop go in one write. */
#include "common/clock.h"
#include "common/file.h"
#include "common/mcp/lines.h"
#include "common/process.h"
#include "targets/gateway/upstream/environment.h"
#include "targets/gateway/upstream/link.h"
#include "targets/gateway/wire.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum {
    TERMINATE_AFTER_MS = 500,
    KILL_AFTER_MS = 2500,
    EXIT_WAIT_MS = 50,
    MAX_ERROR_LINE = 65536,
    LAST_READS = 16,
    KEPT_CAPACITY = 1 << 20,
};

struct child {
    LIST_ENTRY(child) in_dying;
    struct gateway *gateway;
    const char *name;
    struct link *link; /* NULL once it is closed */
    struct process process;
    struct event *flush, *writable, *output, *errors;
    struct buf unsent;
    size_t sent;
    struct line_reader output_lines, error_lines;
    int64_t closed_at;
    bool terminated, warned;
};

static void on_message(void *context, const char *line, size_t length)
{
    struct child *child = context;
    struct error error = {"not an object"};

    if (!child->link || (line && length == 0))
        return;
    if (!line) {
        link_fail(child->link, "it sent a message far larger than the limit");
        return;
    }

    json_t *message = wire_parse(line, length, WIRE_LENIENT, &error);

    if (json_is_object(message)) {
        link_receive(child->link, message, length, NULL);
    } else if (!child->warned) {
        gateway_log(child->gateway, "upstream %s: ignoring output that is no message: %s",
                    child->name, error.text);
        child->warned = true;
    }
    json_decref(message);
}

static void on_error_line(void *context, const char *line, size_t length)
{
    const struct child *child = context;

    if (line && length > 0)
        gateway_log(child->gateway, "%s: %.*s", child->name, (int)length, line);
}

/* The count of bytes read: 0 at the end, and below 0 if there are none just now. */
static ssize_t pump(struct child *child, int fd)
{
    static char bytes[64 * KIB];
    bool is_output = fd == child->process.output;
    ssize_t count = read(fd, bytes, sizeof(bytes));

    if (count > 0)
        line_reader_feed(is_output ? &child->output_lines : &child->error_lines, bytes,
                         (size_t)count, is_output ? on_message : on_error_line, child);
    return count < 0 && errno != EAGAIN && errno != EINTR ? 0 : count;
}

static void read_last_words(struct child *child)
{
    for (int i = 0; i < LAST_READS && pump(child, child->process.output) > 0; i++) {
    }
    for (int i = 0; i < LAST_READS && pump(child, child->process.errors) > 0; i++) {
    }
    line_reader_feed(&child->error_lines, "\n", 1, on_error_line, child);
}

static void report_end(struct child *child)
{
    struct error cause = {"it closed its output"};

    if (process_wait(&child->process, EXIT_WAIT_MS))
        error_set(&cause, "it ended with status %d", child->process.status);
    read_last_words(child);
    if (child->link)
        link_fail(child->link, cause.text);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct child *child = context;

    (void)what;
    if (pump(child, fd) != 0)
        return;
    event_del(fd == child->process.output ? child->output : child->errors);
    if (fd == child->process.output && child->link)
        report_end(child);
}

static void flush(evutil_socket_t fd, short what, void *context)
{
    struct child *child = context;
    struct buf *unsent = &child->unsent;
    ssize_t count =
        write(child->process.input, unsent->data + child->sent, unsent->length - child->sent);

    (void)fd, (void)what;
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        report_end(child);
        return;
    }
    child->sent += count > 0 ? (size_t)count : 0;
    if (child->sent < unsent->length)
        event_add(child->writable, NULL);
    if (child->sent > unsent->length / 2) {
        buf_consume(unsent, child->sent);
        child->sent = 0;
    }
    if (unsent->length == 0 && unsent->capacity > KEPT_CAPACITY)
        buf_free(unsent);
}

static bool stdio_send(struct link *link, const json_t *message, struct pending *pending)
{
    struct child *child = link->channel;
    size_t before = child->unsent.length;

    (void)pending;
    if (!wire_write(&child->unsent, message, WIRE_UTF8) || !buf_append_char(&child->unsent, '\n')) {
        buf_truncate(&child->unsent, before);
        child->unsent.overflowed = false;
        return false;
    }
    if (before == 0)
        event_active(child->flush, 0, 0);
    return true;
}

static bool start(struct process *process, const struct upstream_config *config,
                  struct error *error)
{
    struct strlist argv = {0};
    struct strlist variables = {0};

    for (size_t i = 0; i < json_array_size(config->command); i++)
        strlist_add(&argv, json_string_value(json_array_get(config->command, i)));
    environment_build(config, &variables);

    const struct process_spec spec = {
        .argv = argv.items,
        .environment = variables.items ? variables.items : (char *[]){NULL},
        .folder = config->directory,
        .input = STREAM_PIPE,
        .output = STREAM_PIPE,
        .errors = STREAM_PIPE,
    };
    bool ok = process_start(process, &spec, error);

    strlist_free(&argv);
    strlist_free(&variables);
    return ok;
}

static bool stdio_open(struct link *link, struct error *error)
{
    const struct limits *limits = &link->gateway->config->limits;
    struct event_base *base = link->gateway->base;
    struct process process;

    if (!start(&process, link->upstream->config, error))
        return false;

    struct child *child = xmalloc(sizeof(*child));

    /* A reply somewhat over the limit is still read, so that only its own call fails. */
    *child = (struct child){
        .gateway = link->gateway,
        .name = link->upstream->config->name,
        .link = link,
        .process = process,
        .flush = event_new(base, -1, 0, flush, child),
        .writable = event_new(base, process.input, EV_WRITE, flush, child),
        .output = event_new(base, process.output, EV_READ | EV_PERSIST, on_readable, child),
        .errors = event_new(base, process.errors, EV_READ | EV_PERSIST, on_readable, child),
        .unsent = BUF_INIT(2 * limits->request_bytes + 32 * MIB),
        .output_lines = LINE_READER_INIT(limits->result_bytes + 56 * MIB),
        .error_lines = LINE_READER_INIT(MAX_ERROR_LINE),
    };
    event_add(child->output, NULL);
    event_add(child->errors, NULL);
    link->channel = child;
    return true;
}

/* The child is freed only by a later tick, as this may run inside one of its own handlers. */
static void stdio_close(struct link *link)
{
    struct child *child = link->channel;

    child->link = NULL;
    child->closed_at = clock_ms();
    event_free(child->flush);
    event_free(child->writable);
    fd_close(&child->process.input);
    LIST_INSERT_HEAD(&link->gateway->dying_children, child, in_dying);
}

/* A grandchild can keep the pipe open after the server has ended. */
static void stdio_tick(struct link *link, int64_t now)
{
    struct child *child = link->channel;

    (void)now;
    if (process_wait(&child->process, 0))
        report_end(child);
}

static void child_free(struct child *child)
{
    LIST_REMOVE(child, in_dying);
    read_last_words(child);
    event_free(child->output);
    event_free(child->errors);
    process_stop(&child->process, 0);
    line_reader_free(&child->output_lines);
    line_reader_free(&child->error_lines);
    buf_free(&child->unsent);
    free(child);
}

void children_tick(struct gateway *gateway, int64_t now)
{
    for (struct child *child = LIST_FIRST(&gateway->dying_children), *next; child; child = next) {
        next = LIST_NEXT(child, in_dying);
        if (process_wait(&child->process, 0) || now - child->closed_at >= KILL_AFTER_MS) {
            child_free(child);
        } else if (!child->terminated && now - child->closed_at >= TERMINATE_AFTER_MS) {
            kill(-child->process.pid, SIGTERM);
            child->terminated = true;
        }
    }
}

const struct transport upstream_over_stdio = {.open = stdio_open,
                                              .send = stdio_send,
                                              .close = stdio_close,
                                              .tick = stdio_tick,
                                              .ordered = true};
