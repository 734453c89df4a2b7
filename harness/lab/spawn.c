#include "harness/lab/spawn.h"

#include "common/file.h"
#include "harness/lab/filter.h"
#include "harness/lab/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A backstop for a fork bomb that outruns the monitor. It counts threads. */
#define MAX_TASKS 4096
/* The child's stdin, stdout and stderr, and the file with bubblewrap's options. */
#define CHILD_FDS 4
#define OPTIONS_FD "3"

/* All that the child needs. It may only make system calls: we have other threads. */
struct child {
    struct strlist argv;
    int fds[CHILD_FDS];
    int channel[2]; /* our end, then its own */
    struct sock_fprog watching, plain;
};

/* What the child says before it executes. On success /proc and the listener come along. */
struct outcome {
    const char *failed_step;
    int cause;
};

union attached_fds {
    struct cmsghdr header;
    char space[CMSG_SPACE(2 * sizeof(int))];
};

static _Noreturn void child_fail(const struct child *child, const char *step)
{
    struct outcome outcome = {step, errno};
    send(child->channel[1], &outcome, sizeof(outcome), MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

/* Fails if the parent has died, which covers the time before PR_SET_PDEATHSIG. */
static bool child_send(const struct child *child, int processes, int listener)
{
    int fds[] = {processes, listener};
    size_t size = listener >= 0 ? sizeof(fds) : sizeof(int);
    struct outcome outcome = {0};
    struct iovec part = {&outcome, sizeof(outcome)};
    union attached_fds attached = {.space = {0}};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &attached,
                             .msg_controllen = CMSG_SPACE(size)};

    attached.header.cmsg_level = SOL_SOCKET;
    attached.header.cmsg_type = SCM_RIGHTS;
    attached.header.cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(&attached.header), fds, size);
    return sendmsg(child->channel[1], &message, MSG_NOSIGNAL) > 0;
}

/* The listener, or -1: a process can have only one, and a container may have taken it. */
static int child_filter(const struct child *child)
{
    if (child->plain.len == 0)
        return -1;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &child->watching);
    if (listener < 0 && syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &child->plain) != 0)
        child_fail(child, "load the seccomp filter");
    return (int)listener;
}

static void child_become_user(const struct child *child)
{
    /* Where setgroups is denied, the groups are an ordinary user's own. */
    if ((syscall(SYS_setgroups, 0, NULL) != 0 && errno != EPERM) ||
        syscall(SYS_setresgid, STAGE_USER, STAGE_USER, STAGE_USER) != 0 ||
        syscall(SYS_setresuid, STAGE_USER, STAGE_USER, STAGE_USER) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
        child_fail(child, "become the lab's user");
}

static bool child_arrange_fds(const struct child *child)
{
    int moved[CHILD_FDS];

    /* Out of the way first, since one of them may sit where another must go. */
    for (int i = 0; i < CHILD_FDS; i++)
        moved[i] = fcntl(child->fds[i], F_DUPFD, CHILD_FDS);
    for (int i = 0; i < CHILD_FDS; i++) {
        if (dup2(moved[i], i) < 0)
            return false;
    }
    return close_range(CHILD_FDS, UINT_MAX, 0) == 0;
}

static _Noreturn void child_run(const struct child *child)
{
    sigset_t none;

    close(child->channel[0]);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setsid();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_NPROC, &(struct rlimit){MAX_TASKS, MAX_TASKS});
    if (chdir("/") != 0 ||
        mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0)
        child_fail(child, "mount /proc");
    int processes = open("/proc", O_RDONLY | O_DIRECTORY);
    child_become_user(child);
    if (child_send(child, processes, child_filter(child)) && child_arrange_fds(child))
        execve(child->argv.items[0], child->argv.items, (char *[]){NULL});
    static const char complaint[] = "bwrap: cannot be executed by the lab's user\n";
    fd_write_all(STDERR_FILENO, complaint, sizeof(complaint) - 1);
    _exit(EXIT_FAILURE);
}

static bool receive_outcome(struct spawn *spawn, int channel, struct error *error)
{
    int fds[] = {-1, -1};
    struct outcome outcome = {"start", ECHILD};
    struct iovec part = {&outcome, sizeof(outcome)};
    union attached_fds attached;
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &attached,
                             .msg_controllen = sizeof(attached)};

    if (TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) > 0 &&
        CMSG_FIRSTHDR(&message))
        memcpy(fds, CMSG_DATA(&attached.header), attached.header.cmsg_len - CMSG_LEN(0));
    spawn->processes = fds[0];
    spawn->listener = fds[1];
    errno = outcome.cause;
    return !outcome.failed_step || fail_errno(error, "the lab cannot %s", outcome.failed_step);
}

/* The pipe is the target's, so that it can open /dev/stderr and the like. */
static bool make_pipe(int *reader, int *writer, const int *ours)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *reader = ends[0];
    *writer = ends[1];
    return fchown(ends[0], STAGE_USER, STAGE_USER) == 0 && fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool make_fds(struct child *child, struct process *process, const struct buf *options)
{
    int *fds = child->fds;
    return make_pipe(&fds[0], &process->input, &process->input) &&
           make_pipe(&process->output, &fds[1], &process->output) &&
           make_pipe(&process->errors, &fds[2], &process->errors) &&
           (fds[3] = memfd_create("options", MFD_CLOEXEC)) >= 0 &&
           pwrite(fds[3], options->data, options->length, 0) == (ssize_t)options->length &&
           socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, child->channel) == 0;
}

bool spawn_start(struct spawn *spawn, const struct buf *options, char *const *command,
                 bool filtered, struct error *error)
{
    bool ok = false;
    struct child child = {.fds = {-1, -1, -1, -1}, .channel = {-1, -1}};
    struct process *process = &spawn->process;
    char *bubblewrap = process_find("bwrap");

    *spawn = SPAWN_INIT;
    if (!bubblewrap)
        return fail(error, "bubblewrap (bwrap) is not installed");
    strlist_add_all(&child.argv, bubblewrap, "--args", OPTIONS_FD, "--", NULL);
    strlist_extend(&child.argv, command);
    if (filtered) {
        if (!filter_compile(&child.plain, false, error))
            goto out;
        filter_compile(&child.watching, true, NULL);
    }
    long flags = CLONE_NEWPID | CLONE_NEWNS | CLONE_PIDFD | SIGCHLD;
    long pid = make_fds(&child, process, options)
                   ? syscall(SYS_clone, flags, 0, &process->pidfd, 0, 0)
                   : -1;
    if (pid == 0)
        child_run(&child);
    if (pid < 0) {
        error_set_errno(error, "cannot start a process in the lab");
        goto out;
    }
    process->pid = (pid_t)pid;
    fd_close(&child.channel[1]);
    ok = receive_outcome(spawn, child.channel[0], error);
out:
    for (int i = 0; i < CHILD_FDS; i++)
        fd_close(&child.fds[i]);
    fd_close(&child.channel[0]);
    fd_close(&child.channel[1]);
    free(child.watching.filter);
    free(child.plain.filter);
    strlist_free(&child.argv);
    free(bubblewrap);
    if (!ok)
        spawn_end(spawn);
    return ok;
}

void spawn_kill(const struct spawn *spawn)
{
    syscall(SYS_pidfd_send_signal, spawn->process.pidfd, SIGKILL, NULL, 0);
}

void spawn_end(struct spawn *spawn)
{
    spawn_kill(spawn);
    process_stop(&spawn->process, 0);
    fd_close(&spawn->listener);
    fd_close(&spawn->processes);
}
