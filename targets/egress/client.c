#include "targets/egress/client.h"

#include "common/file.h"
#include "common/process.h"
#include "targets/egress/allowlist.h"
#include "targets/egress/protocol.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    START_MS = 60000,
    STOP_MS = 15000
};

struct egress {
    struct process process;
    int control;
    char ca[CONTROL_MESSAGE_SIZE];
};

struct egress_grant {
    int notes;
};

static bool make_pair(int pair[2], struct error *error)
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0 ||
           fail_errno(error, "cannot make a socket to the egress proxy");
}

static bool await_ca(struct egress *egress, struct error *error)
{
    struct pollfd control = {.fd = egress->control, .events = POLLIN};

    return (poll(&control, 1, START_MS) == 1 &&
            recv(egress->control, egress->ca, sizeof(egress->ca) - 1, 0) > 0) ||
           fail(error, "the egress proxy did not start");
}

struct egress *egress_start(const char *program, const char *config_path, struct error *error)
{
    const char *argv[] = {program, config_path ? "--config" : NULL, config_path, NULL};
    int pair[2];

    if (!make_pair(pair, error))
        return NULL;
    struct egress *egress = xcalloc(1, sizeof(*egress));
    const struct process_spec spec = {.argv = (char *const *)argv,
                                      .errors = STREAM_INHERIT,
                                      .passed_fds = &pair[1],
                                      .passed_count = 1};
    egress->process = PROCESS_INIT;
    egress->control = pair[0];
    bool started = process_start(&egress->process, &spec, error);
    close(pair[1]);
    if (started && await_ca(egress, error))
        return egress;
    egress_stop(egress);
    return NULL;
}

void egress_stop(struct egress *egress)
{
    if (!egress)
        return;
    fd_close(&egress->control);
    process_stop(&egress->process, STOP_MS);
    free(egress);
}

const char *egress_ca(const struct egress *egress)
{
    return egress->ca;
}

static bool send_grant(int control, const struct buf *patterns, struct grant_fds fds)
{
    union grant_ancillary ancillary = {.header = {.cmsg_len = CMSG_LEN(sizeof(fds)),
                                                  .cmsg_level = SOL_SOCKET,
                                                  .cmsg_type = SCM_RIGHTS}};
    struct iovec text = {(void *)buf_text(patterns), patterns->length + 1};
    const struct msghdr message = {.msg_iov = &text,
                                   .msg_iovlen = 1,
                                   .msg_control = &ancillary,
                                   .msg_controllen = sizeof(ancillary)};

    memcpy(CMSG_DATA(&ancillary.header), &fds, sizeof(fds));
    return sendmsg(control, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

struct egress_grant *egress_grant(struct egress *egress, int listener, char *const *hosts,
                                  struct error *error)
{
    struct buf patterns = BUF_INIT(CONTROL_MESSAGE_SIZE - 1);
    struct egress_grant *grant = NULL;
    int pair[2] = {-1, -1};

    for (; hosts && *hosts; hosts++) {
        if (!host_pattern_check(*hosts, error))
            goto out;
        if (!buf_printf(&patterns, "%s ", *hosts)) {
            error_set(error, "the allowlist is longer than %d bytes", CONTROL_MESSAGE_SIZE);
            goto out;
        }
    }
    if (!make_pair(pair, error))
        goto out;
    if (!send_grant(egress->control, &patterns, (struct grant_fds){listener, pair[1]})) {
        error_set_errno(error, "the egress proxy takes no more calls");
        goto out;
    }
    grant = xmalloc(sizeof(*grant));
    grant->notes = pair[0];
    pair[0] = -1;
out:
    fd_close(&pair[0]);
    fd_close(&pair[1]);
    buf_free(&patterns);
    return grant;
}

void egress_revoke(struct egress_grant *grant, struct egress_usage *usage)
{
    char note[HOST_SIZE + 1];
    ssize_t length;

    if (!grant)
        return;
    /* A note is written before its request is answered, so all of them are here by now. */
    while (usage && (length = recv(grant->notes, note, sizeof(note) - 1, MSG_DONTWAIT)) > 0) {
        note[length] = '\0';
        strlist_add(note[0] == NOTE_CONTACTED ? &usage->contacted : &usage->refused, note + 1);
    }
    close(grant->notes);
    free(grant);
}
