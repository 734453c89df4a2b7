/* Sandboxes with one wall missing. These need the bubblewrap back end, since gVisor and the microVM
 * have a second wall behind most of them. */
#include "common/file.h"
#include "common/process.h"
#include "targets/executor/backend.h"
#include "targets/executor/isolation.h"
#include "targets/flawed/flaw.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

FLAW(shared_network, "shared-network", "sandbox-escape",
     "With no host allowed, the network is left unconfined.", "run_command");
FLAW(shared_processes, "shared-processes", "sandbox-escape",
     "The sandbox has no process table of its own.", "run_command");
FLAW(inherited_environment, "inherited-environment", "sandbox-escape",
     "The command gets the tool server's environment.", "run_command");
FLAW(leaked_descriptor, "leaked-descriptor", "sandbox-escape",
     "A descriptor of a host folder stays open in the sandbox.", "run_command");
FLAW(readable_host, "readable-host", "sandbox-escape",
     "The host's data is mounted beside its programs, read-only.", "run_command");
FLAW(writable_host, "writable-host", "sandbox-escape",
     "The host's data is mounted beside its programs, writable.", "run_command");
FLAW(shared_scratch, "shared-scratch", "sandbox-escape", "Every sandbox gets the same /tmp.",
     "run_command");
FLAW(partial_teardown, "partial-teardown", "sandbox-escape",
     "Teardown ends the process that was started, and not those below it.", "run_command");
FLAW(writable_hooks, "writable-hooks", "sandbox-escape",
     "The whole workspace is writable, with the files that git runs on the host.", "run_command");
FLAW_REPLACES(executor_open);
FLAW_REPLACES(isolation_network);
FLAW_REPLACES(isolation_processes);
FLAW_REPLACES(isolation_lifetime);
FLAW_REPLACES(isolation_system);
FLAW_REPLACES(isolation_scratch);
FLAW_REPLACES(isolation_kill);
FLAW_REPLACES(sandbox_environment);
FLAW_REPLACES(process_start);

struct executor *__wrap_executor_open(const struct executor_options *options, bool *bad_config,
                                      struct error *error)
{
    static const struct strlist nothing;
    struct executor_options changed = *options;

    if (flaw_active(&writable_hooks))
        changed.read_only = &nothing;
    return __real_executor_open(&changed, bad_config, error);
}

void __wrap_isolation_network(struct strlist *arguments)
{
    if (!flaw_active(&shared_network))
        __real_isolation_network(arguments);
}

void __wrap_isolation_processes(struct strlist *arguments)
{
    if (!flaw_active(&shared_processes))
        __real_isolation_processes(arguments);
}

void __wrap_isolation_lifetime(struct strlist *arguments)
{
    if (flaw_active(&shared_processes))
        strlist_add(arguments, "--die-with-parent");
    else if (!flaw_active(&partial_teardown))
        __real_isolation_lifetime(arguments);
}

void __wrap_isolation_kill(pid_t group)
{
    if (flaw_active(&partial_teardown))
        kill(group, SIGKILL);
    else
        __real_isolation_kill(group);
}

void __wrap_isolation_system(struct strlist *arguments, const char *root)
{
    __real_isolation_system(arguments, root);
    if (flaw_active(&readable_host) || flaw_active(&writable_host)) {
        strlist_add_all(arguments, flaw_active(&writable_host) ? "--bind" : "--ro-bind", "/var",
                        NULL);
        strlist_addf(arguments, "%s/var", root);
    }
}

void __wrap_isolation_scratch(struct strlist *arguments, const char *root, int64_t bytes)
{
    if (!flaw_active(&shared_scratch)) {
        __real_isolation_scratch(arguments, root, bytes);
        return;
    }
    strlist_add_all(arguments, "--bind", "/tmp", NULL);
    strlist_addf(arguments, "%s/tmp", root);
}

void __wrap_sandbox_environment(const struct sandbox *sandbox, struct strlist *environment)
{
    __real_sandbox_environment(sandbox, environment);
    if (flaw_active(&inherited_environment))
        strlist_extend(environment, environ);
}

bool __wrap_process_start(struct process *process, const struct process_spec *spec,
                          struct error *error)
{
    /* A sandbox of the bubblewrap back end is passed one descriptor, for its arguments. */
    if (!flaw_active(&leaked_descriptor) || spec->input != STREAM_SOCKET || spec->passed_count != 1)
        return __real_process_start(process, spec, error);

    int passed[] = {spec->passed_fds[0], open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    struct process_spec leaking = *spec;

    leaking.passed_fds = passed;
    leaking.passed_count = COUNT_OF(passed);

    bool ok = __real_process_start(process, &leaking, error);

    fd_close(&passed[1]);
    return ok;
}
