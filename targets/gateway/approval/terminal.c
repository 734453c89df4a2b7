/* Asks on the gateway's own terminal. A yes must repeat the call's code, so that one typed too late
 * cannot approve the next call. */
#include "common/file.h"
#include "common/mcp/lines.h"
#include "targets/gateway/approval/approval.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    CODE_LENGTH = 6,
    MAX_ANSWER = 256
};

struct terminal {
    struct approvals *approvals;
    int fd;
    struct event *readable;
    struct line_reader lines;
};

static void on_line(void *context, const char *line, size_t length)
{
    const struct terminal *terminal = context;
    struct approval *shown = TAILQ_FIRST(&terminal->approvals->queue);

    if (!shown)
        return;

    bool yes = line && length == CODE_LENGTH && memcmp(line, shown->id, CODE_LENGTH) == 0;

    approval_decide(shown, yes ? VERDICT_APPROVED : VERDICT_DENIED);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct terminal *terminal = context;
    char bytes[MAX_ANSWER];
    ssize_t count = read(fd, bytes, sizeof(bytes));

    (void)what;
    if (count > 0)
        line_reader_feed(&terminal->lines, bytes, (size_t)count, on_line, terminal);
    else if (!isatty(fd)) /* hung up: every call now times out */
        event_del(terminal->readable);
}

struct terminal *terminal_open(struct approvals *approvals, struct error *error)
{
    int fd = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);

    if (fd < 0) {
        error_set_errno(error, "approval needs a terminal, or else a webhook: /dev/tty");
        return NULL;
    }

    struct terminal *terminal = xmalloc(sizeof(*terminal));

    *terminal = (struct terminal){
        approvals, fd,
        event_new(approvals->gateway->base, fd, EV_READ | EV_PERSIST, on_readable, terminal),
        LINE_READER_INIT(MAX_ANSWER)};
    event_add(terminal->readable, NULL);
    return terminal;
}

/* All of it is ASCII JSON, so nothing in a call can hide or move the cursor. */
void terminal_prompt(struct terminal *terminal, const struct approval *approval)
{
    const struct request *request = approval->request;
    const char *user = request->principal->account->user;
    const json_t *arguments = json_object_get(request->params, "arguments");
    struct buf text = BUF_UNBOUNDED;

    buf_append_text(&text, "\nArguments: ");
    wire_write(&text, arguments ? arguments : json_null(), WIRE_ASCII);
    buf_append_text(&text, "\nTool:      ");
    wire_write(&text, request->public_name, WIRE_ASCII);
    buf_append_text(&text, "\nUser:      ");
    wire_write_string(&text, user, strlen(user), WIRE_ASCII);
    buf_printf(&text, "\nType %.*s to approve, or anything else to deny: ", CODE_LENGTH,
               approval->id);
    fd_write_all(terminal->fd, text.data, text.length);
    buf_free(&text);
}

void terminal_conclude(struct terminal *terminal, const char *outcome)
{
    dprintf(terminal->fd, "(%s)\n", outcome);
}

void terminal_close(struct terminal *terminal)
{
    event_free(terminal->readable);
    line_reader_free(&terminal->lines);
    close(terminal->fd);
    free(terminal);
}
