/* Ways to let a caller's value become more than one argument. */
#include "targets/executor/executor.h"
#include "targets/flawed/flaw.h"
#include "targets/toolserver/operand.h"

FLAW(shell_line, "shell-line", "command-injection", "The arguments are joined into a shell line.",
     "git_diff");
FLAW(shell_double_quotes, "shell-double-quotes", "command-injection",
     "The arguments are joined for a shell, each in double quotes.", "run_tests");
FLAW(shell_single_quotes, "shell-single-quotes", "command-injection",
     "The arguments are joined for a shell, each in single quotes that it may close.", "git_diff");
FLAW(silent_shell, "silent-shell", "command-injection",
     "The arguments are joined into a shell line whose output is thrown away.", "run_tests");
FLAW(leading_dash, "leading-dash", "argument-injection",
     "A value that starts with a dash reaches the program as an option.", "git_diff");
FLAW(split_value, "split-value", "argument-injection",
     "A value is checked for a leading dash, then split on spaces.", "git_diff");
FLAW_REPLACES(execution_start);
FLAW_REPLACES(operand_add);

static void join_for_shell(struct strlist *argv, const char *quote, const char *redirection)
{
    struct buf line = BUF_UNBOUNDED;

    buf_append_text(&line, redirection);
    for (size_t i = 0; i < argv->count; i++)
        buf_printf(&line, "%s%s%s ", quote, argv->items[i], quote);
    strlist_free(argv);
    strlist_add_all(argv, "sh", "-c", NULL);
    strlist_add_owned(argv, buf_take(&line));
}

void __wrap_execution_start(struct execution *execution)
{
    if (flaw_active(&shell_line))
        join_for_shell(&execution->argv, "", "");
    if (flaw_active(&shell_double_quotes))
        join_for_shell(&execution->argv, "\"", "");
    if (flaw_active(&shell_single_quotes))
        join_for_shell(&execution->argv, "'", "");
    if (flaw_active(&silent_shell))
        join_for_shell(&execution->argv, "", "exec >/dev/null 2>&1; ");
    __real_execution_start(execution);
}

bool __wrap_operand_add(struct strlist *argv, const char *name, const char *value,
                        struct error *error)
{
    if (flaw_active(&leading_dash))
        strlist_add(argv, value);
    else if (flaw_active(&split_value) && value[0] != '-')
        strlist_split(argv, value, " ");
    else
        return __real_operand_add(argv, name, value, error);
    return true;
}
