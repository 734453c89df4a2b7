#include "common/process.h"

#include "common/clock.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STANDARD_FDS = 3,
    MAX_FDS = STANDARD_FDS + 16
};

char *process_find(const char *name)
{
    const char *search = getenv("PATH");
    struct strlist folders = {0};
    char *found = NULL;

    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? xstrdup(name) : NULL;
    strlist_split(&folders, search ? search : "/usr/local/bin:/usr/bin:/bin", ":");
    for (size_t i = 0; !found && i < folders.count; i++) {
        char *path = xasprintf("%s/%s", folders.items[i], name);

        if (access(path, X_OK) == 0 && !file_is_folder(path))
            found = path;
        else
            free(path);
    }
    strlist_free(&folders);
    return found;
}

char *process_sibling(const char *name)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return xstrdup(name);
    return xasprintf("%.*s%s", (int)(file_name(self) - self), self, name);
}

static bool place_descriptors(int *fds, int count)
{
    /* Moved out of the way first, or placing one could overwrite another. */
    for (int i = 0; i < count; i++) {
        if (fds[i] >= 0 && (fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, MAX_FDS)) < 0)
            return false;
    }
    for (int i = 0; i < count; i++) {
        if (fds[i] >= 0 && dup2(fds[i], i) < 0)
            return false;
    }
    if (close_range((unsigned)count, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {
        for (int fd = count; fd < 65536; fd++)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    return true;
}

/* Runs after vfork, in the memory of a parent that may have threads, so it changes only its own
 * variables. A fork would copy the page tables, which costs a seventh of a sandbox's start. */
static _Noreturn void become(const char *path, const struct process_spec *spec,
                             const int parents_fds[MAX_FDS], pid_t parent, int report_fd)
{
    int fds[MAX_FDS];
    sigset_t none;

    for (size_t i = 0; i < MAX_FDS; i++)
        fds[i] = parents_fds[i];
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    report_fd = fcntl(report_fd, F_DUPFD_CLOEXEC, MAX_FDS);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setsid() >= 0 &&
        place_descriptors(fds, STANDARD_FDS + (int)spec->passed_count) &&
        (!spec->folder || chdir(spec->folder) == 0))
        execve(path, spec->argv, spec->environment ? spec->environment : environ);

    int cause = errno;

    fd_write_all(report_fd, &cause, sizeof(cause));
    _exit(127);
}

static pid_t spawn(const char *path, const struct process_spec *spec, const int fds[MAX_FDS],
                   int report_fd)
{
    pid_t parent = getpid();
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)

    if (pid == 0)
        become(path, spec, fds, parent, report_fd); // NOLINT(clang-analyzer-unix.Vfork)
    return pid;
}

static bool open_stream(enum process_stream kind, bool child_reads, int *ours, int *childs)
{
    int ends[2];

    if (kind == STREAM_INHERIT)
        return true;
    if (kind == STREAM_NULL)
        return (*childs = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0;
    if (kind == STREAM_SOCKET ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                              : pipe2(ends, O_CLOEXEC))
        return false;
    *ours = ends[child_reads];
    *childs = ends[!child_reads];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

bool process_start(struct process *process, const struct process_spec *spec, struct error *error)
{
    const char *name = spec->argv[0];
    char *path = strchr(name, '/') ? xstrdup(name) : process_find(name);
    int fds[MAX_FDS] = {-1, -1, -1};
    int report[2] = {-1, -1};
    int cause = 0;

    *process = PROCESS_INIT;
    if (!path)
        return fail(error, "cannot start %s: there is no such program in PATH", name);
    if (spec->passed_count > MAX_FDS - STANDARD_FDS)
        abort();
    for (size_t i = 0; i < spec->passed_count; i++)
        fds[STANDARD_FDS + i] = spec->passed_fds[i];

    if (!open_stream(spec->input, true, &process->input, &fds[0]) ||
        !open_stream(spec->output, false, &process->output, &fds[1]) ||
        !open_stream(spec->errors, false, &process->errors, &fds[2]) ||
        pipe2(report, O_CLOEXEC) != 0 || (process->pid = spawn(path, spec, fds, report[1])) < 0) {
        cause = errno;
        goto out;
    }

    process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    fd_close(&report[1]);
    if (TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof(cause))) < 0)
        cause = errno;
out:
    for (int i = 0; i < STANDARD_FDS; i++)
        fd_close(&fds[i]);
    fd_close(&report[0]);
    fd_close(&report[1]);
    free(path);
    if (cause == 0)
        return true;
    process_stop(process, 0);
    return fail(error, "cannot start %s: %s", name, strerror(cause));
}

/* Kills what is left of the child's group before reaping it, while its id cannot be reused. */
static bool reap(struct process *process, int flags)
{
    siginfo_t ending = {0};

    if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->pid, &ending, WEXITED | WNOWAIT | flags)))
        return process->ended = true;
    if (ending.si_pid == 0)
        return false;
    kill(-process->pid, SIGKILL);
    waitpid(process->pid, NULL, 0);
    process->status = ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128);
    return process->ended = true;
}

bool process_wait(struct process *process, int timeout_ms)
{
    int64_t deadline = clock_ms() + timeout_ms;

    while (process->pid > 0 && !process->ended && !reap(process, WNOHANG)) {
        int left = clock_until(deadline);

        if (left == 0)
            return false;
        poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1,
             process->pidfd >= 0 ? left : 2);
    }
    return true;
}

void process_stop(struct process *process, int grace_ms)
{
    fd_close(&process->input);
    if (!process_wait(process, grace_ms) && grace_ms > 0)
        kill(-process->pid, SIGTERM);
    if (!process_wait(process, grace_ms)) {
        kill(process->pid, SIGKILL);
        reap(process, 0);
    }
    fd_close(&process->output);
    fd_close(&process->errors);
    fd_close(&process->pidfd);
}

/* False when there is nothing to read just now. */
static bool collect(int *fd, struct buf *into)
{
    char chunk[32 * KIB];
    ssize_t length = *fd >= 0 ? read(*fd, chunk, sizeof(chunk)) : 0;

    if (length > 0)
        buf_append_tail(into, chunk, (size_t)length);
    else if (length == 0)
        fd_close(fd);
    return length > 0;
}

int process_run(const struct process_spec *spec, struct buf *output, struct buf *errors,
                int timeout_ms, struct error *error)
{
    struct process_spec piped = *spec;
    int64_t deadline = clock_ms() + timeout_ms;
    struct process child;
    bool finished = false;

    piped.output = output ? STREAM_PIPE : spec->output;
    piped.errors = errors ? STREAM_PIPE : spec->errors;
    if (!process_start(&child, &piped, error))
        return -1;
    fd_close(&child.input);
    while (!finished && clock_until(deadline) > 0) {
        struct pollfd waits[] = {
            {child.output, POLLIN}, {child.errors, POLLIN}, {child.pidfd, POLLIN}};
        bool ended = process_wait(&child, 0);
        bool read_output = output && collect(&child.output, output);
        bool read_errors = errors && collect(&child.errors, errors);

        if (read_output || read_errors)
            continue;
        finished = ended;
        if (!finished)
            poll(waits, COUNT_OF(waits), 50);
    }
    process_stop(&child, 0);
    if (finished)
        return child.status;
    error_set(error, "%s did not finish within %d ms", spec->argv[0], timeout_ms);
    return -1;
}
