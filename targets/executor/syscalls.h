/* The seccomp policy of every sandbox that runs our agent. */
#ifndef TARGETS_EXECUTOR_SYSCALLS_H
#define TARGETS_EXECUTOR_SYSCALLS_H

#include "common/buf.h"
#include "common/error.h"

#define ANOMALY_SYSCALL "refused-syscall"
#define ANOMALY_HYPERVISOR "hypervisor-probe"

struct syscall_verdict {
    const char *name;
    const char *anomaly;
    bool attempt; /* it had a real operand, so it did not merely ask whether the call exists */
};

/* Appends the filter as BPF. `architecture` is an SCMP_ARCH_ value, or 0 for the host's. */
bool syscalls_compile(uint32_t architecture, struct buf *program, struct error *error);

/* Classifies a call that the filter reported. */
struct syscall_verdict syscalls_judge(uint32_t architecture, uint64_t number,
                                      const uint64_t arguments[6]);

#endif
