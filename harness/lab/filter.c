#include "harness/lab/filter.h"

#include "common/file.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* Each reaches past a network namespace or a mount namespace, or past this filter. */
static const int absent[] = {
    SCMP_SYS(add_key),        SCMP_SYS(keyctl), SCMP_SYS(request_key),
    SCMP_SYS(io_uring_setup), SCMP_SYS(bpf),    SCMP_SYS(syslog),
};

static bool add_rules(scmp_filter_ctx rules, bool notify)
{
    /* A vsock leads to the hypervisor, whatever the network namespace. */
    int failed = seccomp_rule_add(rules, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
                                  SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK));
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        failed |= seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), absent[i], 0);
    if (notify)
        failed |= seccomp_rule_add(rules, SCMP_ACT_NOTIFY, SCMP_SYS(execve), 0);
    return !failed;
}

bool filter_compile(struct sock_fprog *program, bool notify, struct error *error)
{
    size_t capacity = BPF_MAXINSNS * sizeof(struct sock_filter);
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ALLOW);
    int file = memfd_create("filter", MFD_CLOEXEC);
    ssize_t length = 0;

    program->filter = xmalloc(capacity);
    if (rules && file >= 0 && add_rules(rules, notify) && seccomp_export_bpf(rules, file) == 0)
        length = pread(file, program->filter, capacity, 0);
    program->len = length > 0 ? (unsigned short)((size_t)length / sizeof(struct sock_filter)) : 0;
    fd_close(&file);
    seccomp_release(rules);
    return program->len > 0 || fail(error, "cannot compile the lab's seccomp filter");
}
