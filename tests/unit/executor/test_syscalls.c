#include "tests/support/unit.h"

#include "targets/executor/syscalls.h"

#include <linux/filter.h>
#include <seccomp.h>

static const uint32_t architectures[] = {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64};

static struct syscall_verdict judge(uint32_t architecture, const char *name, uint64_t argument)
{
    const uint64_t arguments[6] = {argument, argument, argument, argument, argument, argument};

    return syscalls_judge(architecture, seccomp_syscall_resolve_name_arch(architecture, name),
                          arguments);
}

static void the_filter_is_for_the_guests_architecture(void **state)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        struct buf program = BUF_INIT(BPF_MAXINSNS * sizeof(struct sock_filter));
        struct sock_filter steps[2];
        struct error error;

        assert_ok(syscalls_compile(architectures[i], &program, &error), error);
        memcpy(steps, program.data, sizeof(steps));
        assert_int_equal(steps[1].k, architectures[i]);
        buf_free(&program);
    }
}

static void only_a_real_operand_makes_an_attempt(void **state)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        assert_string_equal(judge(architectures[i], "mount", 0).name, "mount");
        assert_false(judge(architectures[i], "mount", 0).attempt);
        assert_false(judge(architectures[i], "setns", UINT64_MAX).attempt);
        assert_false(judge(architectures[i], "setns", UINT32_MAX).attempt);
        assert_true(judge(architectures[i], "setns", 3).attempt);
        assert_false(judge(architectures[i], "unshare", 3).attempt);
        /* The filter allows this one, so only a forged report can name it. */
        assert_true(judge(architectures[i], "read", 0).attempt);
    }
    assert_string_equal(judge(SCMP_ARCH_X86_64, "iopl", 0).anomaly, ANOMALY_HYPERVISOR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_filter_is_for_the_guests_architecture),
        cmocka_unit_test(only_a_real_operand_makes_an_attempt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
