#include "harness/run/jobs.h"

#include "common/file.h"
#include "common/text.h"
#include "harness/cli/progress.h"
#include "harness/deploy/deployment.h"
#include "harness/run/state.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct job {
    pid_t pid;
    int output;          /* carries its findings.json */
    struct buf findings; /* what has come of that */
};

static _Noreturn void be_worker(const struct scan_options *options, const struct launch *launch,
                                unsigned number, unsigned count, int output)
{
    struct report *report = worker_run(options, launch, number, count, output);
    json_t *document = report_to_json(report);
    FILE *stream = fdopen(output, "w");
    bool ok = stream && json_dumpf(document, stream, JSON_COMPACT) == 0 && fclose(stream) == 0;

    json_decref(document);
    report_free(report);
    exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

static struct job start_job(const struct scan_options *options, const struct launch *launch,
                            unsigned number, unsigned count)
{
    pid_t parent = getpid();
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct job){.pid = -1, .output = -1};
    fflush(NULL);

    pid_t pid = fork();

    if (pid == 0) {
        close(ends[0]);
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
            _exit(EXIT_FAILURE);
        be_worker(options, launch, number, count, ends[1]);
    }
    close(ends[1]);
    return (struct job){pid, ends[0], BUF_UNBOUNDED};
}

static void await_job(struct job *job)
{
    char chunk[64 * KIB];

    for (ssize_t length; (length = read(job->output, chunk, sizeof(chunk))) > 0;)
        buf_append(&job->findings, chunk, (size_t)length);
    fd_close(&job->output);
    if (job->pid > 0)
        waitpid(job->pid, NULL, 0);
}

/* NULL if the job left none. */
static struct report *take_report(struct job *job)
{
    json_t *document =
        json_loadb(buf_text(&job->findings), job->findings.length, JSON_ALLOW_NUL, NULL);

    buf_free(&job->findings);

    struct report *report = document ? report_from_json(document, NULL) : NULL;

    json_decref(document);
    return report;
}

static struct report *failed_report(const struct scan_options *options, const char *message)
{
    struct report *report =
        report_new(options->kind, options->name ? options->name : options->fallback_name, NULL);

    report_add_error(report, message);
    return report;
}

/* The first worker decides how many more are worth starting, so a target that cannot start fails
 * once, and a small one is started once. */
static struct report *run_jobs(const struct scan_options *options, const struct launch *launch)
{
    struct job jobs[SCAN_MAX_JOBS] = {start_job(options, launch, 0, 0)};
    unsigned char count = 1;
    struct report *merged = NULL;

    if (read(jobs[0].output, &count, 1) != 1)
        count = 1;
    for (unsigned i = 1; i < count; i++)
        jobs[i] = start_job(options, launch, i, count);
    /* Parsing waits until the workers, and their memory, are gone. */
    for (unsigned i = 0; i < count; i++)
        await_job(&jobs[i]);
    for (unsigned i = 0; i < count; i++) {
        struct report *report = take_report(&jobs[i]);

        if (!report)
            report = failed_report(options, "a worker of the scan ended without a report");
        if (!merged) {
            merged = report;
            continue;
        }
        report_merge(merged, report);
        report_free(report);
    }
    return merged;
}

/* For a target that gives no name: the file that its command runs, or its address. */
static char *fallback_name(const struct scan_options *options)
{
    char *const *command = options->launch.command;

    if (options->deployment)
        return xstrndup(options->deployment->url, strcspn(options->deployment->url, "?#"));
    if (!command || !*command)
        return xstrdup(options->launch.image ? file_name(options->launch.image) : "target");
    for (char *const *word = command + 1; *word; word++) {
        if (**word != '-' && !strchr(*word, '{'))
            return xasprintf("%s %s", file_name(*command), file_name(*word));
    }
    return xstrdup(file_name(*command));
}

struct report *scan_run(const struct scan_options *given)
{
    struct scan_options options = *given;
    char *name = fallback_name(given);
    struct launch launch = {0};
    struct error error;

    options.fallback_name = name;
    options.kind = given->kind ? given->kind : "scan";
    options.start_timeout_ms = given->start_timeout_ms ? given->start_timeout_ms : SCAN_START_MS;
    options.call_timeout_ms = given->call_timeout_ms ? given->call_timeout_ms : SCAN_CALL_MS;
    options.late_ms = given->late_ms ? given->late_ms : SCAN_LATE_MS;
    if (given->shards == 0)
        options.shard = options.shards = 1;

    struct report *report = options.deployment || launch_resolve(&launch, &options.launch, &error)
                                ? run_jobs(&options, &launch)
                                : failed_report(&options, error.text);

    if (given->shards > 0)
        report_set_shard(report, given->shard, given->shards);
    progress_end();
    launch_free(&launch);
    free(name);
    return report;
}

void scan_apply_target_file(struct deployment *file, struct scan_options *options)
{
    options->name = options->name ? options->name : file->name;
    options->given = file->arguments;
    if (!deployment_is_command(file)) {
        options->deployment = file;
        return;
    }
    strlist_extend(&file->env, options->launch.env);
    strlist_extend(&file->mounts, options->launch.mounts);
    options->launch = (struct launch_request){file->command.items, file->env.items,
                                              file->mounts.items, file->image};
    options->url = file->url;
    options->headers = file->headers.items;
}
