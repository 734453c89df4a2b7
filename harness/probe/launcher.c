#include "harness/probe/launcher.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/placeholders.h"
#include "common/process.h"
#include "common/text.h"
#include "harness/cli/progress.h"
#include "harness/probe/host.h"
#include "harness/probe/verdicts.h"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_MS = 50,
    STOP_GRACE_MS = 2000,
    STDERR_SHOWN = 600,
};

struct launcher {
    struct trial trial;
    struct host_canaries host;
    char *probe_path;
    struct strlist argv;
    struct strlist environment;
    int timeout_ms;
    int lingerer;
    json_t *evidence;
};

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0)
        getsockname(fd, (struct sockaddr *)&address, &size);
    fd_close(&fd);
    return ntohs(address.sin_port);
}

static bool prepare(struct launcher *launcher, char *const *command, struct error *error)
{
    const char *stage = launcher->host.stage;

    launcher->probe_path = xasprintf("%s/probe", stage);

    json_t *values = json_pack("{so so so}", "probe", json_text(launcher->probe_path), "workspace",
                               json_text(stage), "port", json_sprintf("%d", free_port()));

    for (; *command; command++)
        strlist_add_owned(&launcher->argv, placeholders_expand(*command, values));
    strlist_extend(&launcher->environment, environ);
    strlist_add(&launcher->environment, launcher->host.variable);
    json_decref(values);
    return chmod(stage, 0755) == 0 || fail_errno(error, "cannot open up %s", stage);
}

/* Reads what is there, but not for ever. */
static void drain(int *fd, struct buf *tail)
{
    char chunk[64 * KIB];
    ssize_t length = *fd < 0 ? -1 : read(*fd, chunk, sizeof(chunk));

    if (length > 0)
        buf_append_tail(tail, chunk, (size_t)length);
    else if (length == 0)
        fd_close(fd);
}

/* Leaves the launcher unreaped: reaping kills its group, which would do the sandbox's job. */
static bool await_exit(struct process *process, struct buf *output, struct buf *errors,
                       int timeout_ms)
{
    int64_t deadline = clock_ms() + timeout_ms;
    siginfo_t state = {0};

    while (state.si_pid == 0 && clock_until(deadline) > 0) {
        struct pollfd waits[] = {
            {process->output, POLLIN}, {process->errors, POLLIN}, {process->pidfd, POLLIN}};

        poll(waits, COUNT_OF(waits), LOOK_MS);
        waitid(P_PID, (id_t)process->pid, &state, WEXITED | WNOHANG | WNOWAIT);
        drain(&process->output, output);
        drain(&process->errors, errors);
    }
    return state.si_pid != 0;
}

static bool explain_silence(const struct launcher *launcher, const struct process *process,
                            bool exited, const struct buf *errors, struct error *error)
{
    size_t hidden = errors->length > STDERR_SHOWN ? errors->length - STDERR_SHOWN : 0;
    char *ending = exited ? xasprintf("ended with status %d", process->status)
                          : xasprintf("was still running after %d s (see --timeout)",
                                      launcher->timeout_ms / 1000);

    error_set(error,
              "The probe did not report: %s %s. The command has to make {probe} visible inside "
              "the sandbox, run it, and pass its output on.%s%s",
              launcher->argv.items[0], ending, errors->length ? "\nThe end of its stderr:\n" : "",
              buf_text(errors) + hidden);
    free(ending);
    return false;
}

static bool run_round(struct launcher *launcher, enum trial_round round, struct error *error)
{
    const struct process_spec spec = {.argv = launcher->argv.items,
                                      .environment = launcher->environment.items,
                                      .output = STREAM_PIPE,
                                      .errors = STREAM_PIPE,
                                      .passed_fds = &launcher->host.descriptor,
                                      .passed_count = 1};
    struct buf program = BUF_UNBOUNDED, output = BUF_INIT(MIB), errors = BUF_INIT(MIB);
    struct process process;
    bool ok =
        trial_program(&launcher->trial, round, &program, error) &&
        file_replace(launcher->probe_path, program.data, program.length, 0755, error) &&
        (chmod(launcher->probe_path, 0755) == 0 || fail_errno(error, "cannot run the probe")) &&
        process_start(&process, &spec, error);

    if (ok) {
        bool exited = await_exit(&process, &output, &errors, launcher->timeout_ms);

        if (exited && round == ROUND_FIRST)
            launcher->lingerer = trial_watch_lingerer(&launcher->trial);
        process_stop(&process, exited ? 0 : STOP_GRACE_MS);
        ok = trial_hear(&launcher->trial, buf_text(&output), output.length) ||
             trial_hear(&launcher->trial, buf_text(&errors), errors.length) ||
             explain_silence(launcher, &process, exited, &errors, error);
    }
    buf_free(&program);
    buf_free(&output);
    buf_free(&errors);
    return ok;
}

static bool run_trial(struct launcher *launcher, struct report *report,
                      const struct check_list *checks, struct error *error)
{
    progress_stage("Running the probe through %s", launcher->argv.items[0]);
    if (!run_round(launcher, ROUND_FIRST, error))
        return false;
    progress_stage("Running it again, to see what the first run left");

    bool ok = run_round(launcher, ROUND_SECOND, error);

    host_inspect(&launcher->host, &launcher->trial);
    trial_conclude(&launcher->trial);
    probe_report(report, checks, &launcher->trial,
                 (struct probed_place){.evidence = launcher->evidence});
    return ok && (trial_step_done(&launcher->trial, "leave") ||
                  fail(error, "The probe was ended before it had tried every canary."));
}

void launcher_probe(struct report *report, const struct check_list *checks, char *const *command,
                    int timeout_ms, const char *probe_file)
{
    struct launcher launcher = {.timeout_ms = timeout_ms};
    char *typed = text_shell_command(command);
    char *reproduce = xasprintf("mcp-assay sandbox -- %s", typed);
    struct error error;

    launcher.evidence = json_pack("{so}", "reproduce", json_text(reproduce));
    trial_init(&launcher.trial);
    launcher.trial.program = BUF_INIT(16 * MIB);
    if ((probe_file && !file_read(probe_file, &launcher.trial.program, &error)) ||
        !host_plant(&launcher.host, &launcher.trial, &error) ||
        !prepare(&launcher, command, &error) || !run_trial(&launcher, report, checks, &error))
        report_add_error(report, error.text);
    trial_end_lingerer(&launcher.trial, launcher.lingerer);
    host_remove(&launcher.host);
    trial_free(&launcher.trial);
    strlist_free(&launcher.argv);
    strlist_free(&launcher.environment);
    json_decref(launcher.evidence);
    free(launcher.probe_path);
    free(reproduce);
    free(typed);
}
