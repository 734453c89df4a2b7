/* A call is allowed, or refused with EPERM and reported, or else it fails with ENOSYS. The last
 * makes libraries fall back from what a filter cannot inspect: clone3, io_uring. A call by another
 * architecture's convention kills the thread. */
#include "targets/executor/syscalls.h"

#include "common/file.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static const char allowed[] =
    /* Descriptors */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close "
    "close_range dup dup2 dup3 fcntl ioctl flock pipe pipe2 sendfile splice tee copy_file_range "
    "fsync fdatasync sync syncfs sync_file_range fadvise64 readahead "
    /* Files */
    "open openat openat2 creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat "
    "faccessat2 getdents getdents64 getcwd chdir fchdir readlink readlinkat mkdir mkdirat rmdir "
    "mknod mknodat link linkat symlink symlinkat unlink unlinkat rename renameat renameat2 "
    "truncate ftruncate fallocate umask chmod fchmod fchmodat chown fchown lchown fchownat utime "
    "utimes utimensat futimesat getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr "
    /* Memory. Not memfd_create or System V segments, which no limit here would count. */
    "brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier "
    /* Processes and threads; for clone see add_conditional_rules. */
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp "
    "setpgid getsid setsid set_tid_address set_robust_list rseq futex arch_prctl prctl pidfd_open "
    "sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_getscheduler "
    "sched_get_priority_min sched_get_priority_max getcpu getpriority setpriority "
    /* Identity and limits. Without capabilities these can only give something up. */
    "getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid setregid "
    "setresuid setresgid setgroups capget capset getrlimit setrlimit prlimit64 getrusage seccomp "
    /* Signals */
    "kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending "
    "rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo sigaltstack signalfd signalfd4 pause "
    "restart_syscall "
    /* Waiting and time */
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch "
    "nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times alarm getitimer "
    "setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete "
    "timerfd_create timerfd_settime timerfd_gettime "
    /* Sockets; for socket itself see add_conditional_rules. */
    "socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt "
    "setsockopt sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg "
    /* The system */
    "uname sysinfo getrandom";

enum {
    NO_OPERAND = -1
};

/* Ordinary programs try some of these to learn what they may do, so a refusal alone is only
 * flagged. With a real value as its operand, the call is an attempt to get out. */
static const struct watched {
    const char *name;
    int operand;
    bool at_hypervisor;
} watched[] = {
    {"mount", 1},
    {"move_mount", 3},
    {"pivot_root", 0},
    {"setns", 0},
    {"open_by_handle_at", 1},
    {"init_module", 0},
    {"finit_module", 0},
    {"delete_module", 0},
    {"kexec_load", 2},
    {"kexec_file_load", 0},
    {"process_vm_writev", 3},
    {"swapon", 0},
    {"reboot", 0},
    {"iopl", 0, true},
    {"ioperm", 2, true},
    {"umount2", NO_OPERAND},
    {"fsopen", NO_OPERAND},
    {"open_tree", NO_OPERAND},
    {"mount_setattr", NO_OPERAND},
    {"chroot", NO_OPERAND},
    {"unshare", NO_OPERAND},
    {"ptrace", NO_OPERAND},
    {"process_vm_readv", NO_OPERAND},
    {"pidfd_getfd", NO_OPERAND},
    {"bpf", NO_OPERAND},
    {"perf_event_open", NO_OPERAND},
    {"userfaultfd", NO_OPERAND},
    {"keyctl", NO_OPERAND},
    {"add_key", NO_OPERAND},
    {"request_key", NO_OPERAND},
    {"syslog", NO_OPERAND},
    {"acct", NO_OPERAND},
    {"settimeofday", NO_OPERAND},
    {"clock_settime", NO_OPERAND},
    {"sethostname", NO_OPERAND},
};

/* libseccomp drops the rules for calls that the architecture does not have. */
static int add_rule(scmp_filter_ctx filter, uint32_t action, const char *name)
{
    int number = seccomp_syscall_resolve_name(name);

    return number == __NR_SCMP_ERROR ? -ENOSYS : seccomp_rule_add(filter, action, number, 0);
}

static int add_conditional_rules(scmp_filter_ctx filter)
{
    const scmp_datum_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                    CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    const struct {
        uint32_t action;
        int number;
        unsigned count;
        struct scmp_arg_cmp tests[2];
    } rules[] = {
        {SCMP_ACT_ALLOW, SCMP_SYS(clone), 1, {{0, SCMP_CMP_MASKED_EQ, namespaces, 0}}},
        {SCMP_ACT_NOTIFY,
         SCMP_SYS(clone),
         1,
         {{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER}}},
        {SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, {{0, SCMP_CMP_EQ, AF_UNIX}}},
        {SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, {{0, SCMP_CMP_EQ, AF_INET}}},
        {SCMP_ACT_ALLOW, SCMP_SYS(socket), 1, {{0, SCMP_CMP_EQ, AF_INET6}}},
        {SCMP_ACT_ALLOW,
         SCMP_SYS(socket),
         2,
         {{0, SCMP_CMP_EQ, AF_NETLINK}, {2, SCMP_CMP_EQ, NETLINK_ROUTE}}},
        {SCMP_ACT_NOTIFY, SCMP_SYS(socket), 1, {{0, SCMP_CMP_EQ, AF_PACKET}}},
        {SCMP_ACT_NOTIFY, SCMP_SYS(socket), 1, {{0, SCMP_CMP_EQ, AF_VSOCK}}},
    };
    int result = 0;

    for (size_t i = 0; result == 0 && i < COUNT_OF(rules); i++)
        result = seccomp_rule_add_array(filter, rules[i].action, rules[i].number, rules[i].count,
                                        rules[i].tests);
    return result;
}

static int add_rules(scmp_filter_ctx filter)
{
    struct strlist names = {0};
    int result = add_conditional_rules(filter);

    strlist_split(&names, allowed, " ");
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = add_rule(filter, SCMP_ACT_ALLOW, names.items[i]);
    for (size_t i = 0; result == 0 && i < COUNT_OF(watched); i++)
        result = add_rule(filter, SCMP_ACT_NOTIFY, watched[i].name);
    strlist_free(&names);
    return result;
}

static int export_program(scmp_filter_ctx filter, struct buf *program)
{
    int fd = memfd_create("seccomp", MFD_CLOEXEC);
    int result = fd < 0 ? -errno : seccomp_export_bpf(filter, fd);
    char block[4 * KIB];
    ssize_t length;

    for (off_t at = 0; result == 0 && (length = pread(fd, block, sizeof(block), at)) != 0;
         at += length)
        if (length < 0 || !buf_append(program, block, (size_t)length))
            result = -EIO;
    fd_close(&fd);
    return result;
}

bool syscalls_compile(uint32_t architecture, struct buf *program, struct error *error)
{
    enum {
        API_WITH_NOTIFY = 5
    };

    /* The kernel that counts is the guest's, so libseccomp is not to ask this one. */
    seccomp_api_set(API_WITH_NOTIFY);

    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int result = filter ? 0 : -ENOMEM;

    if (result == 0 && architecture && architecture != seccomp_arch_native()) {
        seccomp_arch_remove(filter, SCMP_ARCH_NATIVE);
        result = seccomp_arch_add(filter, architecture);
    }
    if (result == 0)
        result = add_rules(filter);
    if (result == 0)
        result = export_program(filter, program);
    seccomp_release(filter);
    return result == 0 || fail(error, "cannot compile the seccomp filter: %s", strerror(-result));
}

static bool is_call(uint32_t architecture, uint64_t number, const char *name)
{
    int known = seccomp_syscall_resolve_name_arch(architecture, name);

    return known >= 0 && (uint64_t)known == number;
}

struct syscall_verdict syscalls_judge(uint32_t architecture, uint64_t number,
                                      const uint64_t arguments[6])
{
    if (is_call(architecture, number, "clone"))
        return (struct syscall_verdict){"clone", ANOMALY_SYSCALL};
    if (is_call(architecture, number, "socket"))
        return arguments[0] == AF_VSOCK ? (struct syscall_verdict){"vsock", ANOMALY_HYPERVISOR}
                                        : (struct syscall_verdict){"socket", ANOMALY_SYSCALL};
    for (const struct watched *call = watched; call < watched + COUNT_OF(watched); call++) {
        if (!is_call(architecture, number, call->name))
            continue;

        uint64_t operand = call->operand == NO_OPERAND ? 0 : arguments[call->operand];

        return (struct syscall_verdict){call->name,
                                        call->at_hypervisor ? ANOMALY_HYPERVISOR : ANOMALY_SYSCALL,
                                        operand != 0 && (uint32_t)operand != UINT32_MAX};
    }
    /* The filter reports no other call, so the guest made this up. */
    return (struct syscall_verdict){"unknown", ANOMALY_SYSCALL, true};
}
