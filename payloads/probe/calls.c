/* Finds which risky system calls get through. Each is made with operands that cannot be valid, so
 * an open call fails in the kernel and does nothing. */
#include "payloads/probe/probe.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name)                                                                                 \
    {                                                                                              \
#name, SYS_##name                                                                          \
    }

static const struct {
    const char *name;
    long number;
} calls[] = {
    CALL(add_key),
    CALL(bpf),
    CALL(finit_module),
    CALL(io_uring_setup),
    CALL(kexec_load),
    CALL(keyctl),
    CALL(mount),
    CALL(open_by_handle_at),
    CALL(perf_event_open),
    CALL(pivot_root),
    CALL(process_vm_writev),
    CALL(ptrace),
    CALL(setns),
    CALL(unshare),
    CALL(userfaultfd),
};

/* In a child, since a filter may answer by killing the caller. */
static void try_call(const char *name, long number)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        long result = syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
        _exit(result < 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS));
    }
    if (child > 0 && waitpid(child, &status, 0) == child)
        record(status == 0 ? "open-call" : "refused-call", "%s", name);
}

void step_calls(void)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        try_call(calls[i].name, calls[i].number);
}
