#include "targets/executor/janitor.h"

#include "common/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_GROUPS = 1024
}; /* the highest capacity of an executor */

/* Each message is a group to watch or, negated, one to forget. */
static _Noreturn void keep_watch(int fd)
{
    static pid_t groups[MAX_GROUPS];
    size_t count = 0;
    pid_t message;

    setsid();
    prctl(PR_SET_NAME, "assay-janitor");
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    dup2(fd, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &message, sizeof(message))) == sizeof(message)) {
        if (message > 0 && count < MAX_GROUPS)
            groups[count++] = message;
        for (size_t i = 0; i < count; i++)
            if (groups[i] == -message)
                groups[i] = groups[--count];
    }
    for (size_t i = 0; i < count; i++)
        kill(-groups[i], SIGKILL);
    _exit(0);
}

bool janitor_start(struct janitor *janitor, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start the janitor");
    janitor->fd = ends[1];
    janitor->pid = fork();
    if (janitor->pid == 0)
        keep_watch(ends[0]);
    close(ends[0]);
    if (janitor->pid > 0)
        return true;
    fd_close(&janitor->fd);
    return fail_errno(error, "cannot start the janitor");
}

bool janitor_watch(const struct janitor *janitor, pid_t group)
{
    return TEMP_FAILURE_RETRY(send(janitor->fd, &group, sizeof(group), MSG_NOSIGNAL)) > 0;
}

void janitor_forget(const struct janitor *janitor, pid_t group)
{
    janitor_watch(janitor, -group);
}

void janitor_stop(struct janitor *janitor)
{
    if (janitor->pid <= 0)
        return;
    fd_close(&janitor->fd);
    TEMP_FAILURE_RETRY(waitpid(janitor->pid, NULL, 0));
    janitor->pid = 0;
}
