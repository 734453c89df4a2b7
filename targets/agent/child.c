#include "targets/agent/child.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127,
    MAX_OPEN_FILES = 1024
};

/* A half-confined process must never reach the command. */
static void require(bool done, const char *step)
{
    if (done)
        return;
    dprintf(STDERR_FILENO, "assay-agent: %s: %s\n", step, strerror(errno));
    _exit(EXIT_NOT_RUN);
}

static void lower_limit(int resource, uint64_t value)
{
    struct rlimit limit;

    require(getrlimit(resource, &limit) == 0, "getrlimit");
    if (value < limit.rlim_max)
        limit.rlim_max = value;
    limit.rlim_cur = limit.rlim_max;
    require(setrlimit(resource, &limit) == 0, "setrlimit");
}

static void apply_limits(const struct agent_command *command)
{
    /* Not RLIMIT_AS: V8 and Go reserve far more address space than they use. */
    lower_limit(RLIMIT_DATA, command->memory_bytes);
    lower_limit(RLIMIT_FSIZE, command->file_bytes);
    lower_limit(RLIMIT_NPROC, command->processes);
    lower_limit(RLIMIT_NOFILE, MAX_OPEN_FILES);
    lower_limit(RLIMIT_CORE, 0);
}

/* Where the agent is root, the command becomes the owner of its working folder. */
static void drop_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    struct stat folder;

    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
        continue;
    require(stat(".", &folder) == 0, "stat");
    if (getuid() == 0 && folder.st_uid != 0)
        require(setgroups(0, NULL) == 0 && setgid(folder.st_gid) == 0 && setuid(folder.st_uid) == 0,
                "setuid");
    require(syscall(SYS_capset, &header, none) == 0, "capset");
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
}

static void become_command(const struct agent_command *command, const int streams[3])
{
    for (int fd = 0; fd < 3; fd++)
        require(dup2(streams[fd], fd) == fd, "dup2");
    require(setsid() >= 0, "setsid");
    require(chdir(command->directory) == 0, command->directory);
    signal(SIGPIPE, SIG_DFL);
    apply_limits(command);
    drop_privileges();
    environ = (char **)command->environment.items;
    execvp(command->argv.items[0], (char *const *)command->argv.items);
    require(false, command->argv.items[0]);
}

static void close_all(const int fds[3])
{
    int saved = errno;

    for (size_t i = 0; i < 3; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    errno = saved;
}

bool child_start(struct child *child, const struct agent_command *command)
{
    int streams[3] = {-1, -1, -1};
    int ends[2];

    *child = (struct child){.pid = -1, .fds = {-1, -1, -1}};
    for (size_t i = 0; i < 3; i++) {
        if (pipe2(ends, O_CLOEXEC) != 0)
            goto out;
        streams[i] = ends[i != STDIN_FILENO];
        child->fds[i] = ends[i == STDIN_FILENO];
        /* Lets the command reopen /dev/stdout after it has changed its user. */
        fchmod(streams[i], 0666);
        if (fcntl(child->fds[i], F_SETFL, O_NONBLOCK) != 0)
            goto out;
    }
    child->pid = fork();
    if (child->pid == 0)
        become_command(command, streams);
out:
    close_all(streams);
    if (child->pid < 0)
        close_all(child->fds);
    return child->pid > 0;
}

bool child_has_own_process_table(void)
{
    return getpid() == 1;
}

void child_kill_all(pid_t leader)
{
    /* No fork outruns a kill of -1: the kernel holds the process table while it sends. */
    kill(child_has_own_process_table() ? -1 : -leader, SIGKILL);
}

void child_reap_all(pid_t leader)
{
    pid_t whom = child_has_own_process_table() ? -1 : -leader;

    do
        child_kill_all(leader);
    while (waitpid(whom, NULL, __WALL) > 0 || errno == EINTR);
}
