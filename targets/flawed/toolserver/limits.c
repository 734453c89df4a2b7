/* Commands that get more than their share. */
#include "targets/executor/executor.h"
#include "targets/flawed/flaw.h"

FLAW(ignored_cancel, "ignored-cancel", "lifecycle",
     "A cancelled call's command runs on in its sandbox.", "run_command");
FLAW(unlimited_output, "unlimited-output", "lifecycle",
     "All that a command prints is kept and returned.", "run_command");
FLAW_REPLACES(execution_cancel);
FLAW_REPLACES(execution_init);

void __wrap_execution_cancel(struct execution *execution)
{
    if (!flaw_active(&ignored_cancel))
        __real_execution_cancel(execution);
}

void __wrap_execution_init(struct execution *execution, struct executor *executor)
{
    __real_execution_init(execution, executor);
    if (flaw_active(&unlimited_output))
        execution->policy.limits.output_bytes = INT64_MAX;
}
