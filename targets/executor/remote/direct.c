/* put, run and collect, through a provider's own calls for files and commands. */
#include "targets/executor/remote/remote.h"

#define ERRAND_MS 120000
/* Base64 and JSON around short writes make a stream several times as long as its output. */
#define STREAM_FACTOR 8

/* No argument passes through the shell's parser: they are its "$@". */
#define CONFINE "ulimit -d \"$1\" 2>/dev/null; cd -- \"$2\" && shift 2 && exec \"$@\""

static bool execute(struct tenancy *tenancy, json_t *argv, int64_t time_ms, struct error *error)
{
    struct box *box = &tenancy->box;
    const struct provider *provider = box->remote->provider;
    struct transcript *transcript = &tenancy->transcript;
    struct buf stream = BUF_INIT(STREAM_FACTOR * (size_t)tenancy->limits.output_bytes + MIB);

    buf_free(&transcript->output);
    buf_free(&transcript->errors);
    *transcript = (struct transcript){BUF_UNBOUNDED, BUF_UNBOUNDED};

    bool answered = provider->execute(box, &(struct box_command){argv, time_ms, &stream}, error);

    if (box->status / 100 == 2)
        provider->read(buf_text(&stream), stream.length, transcript);
    tenancy->ending = transcript->exited  ? EXECUTION_EXITED
                      : stream.overflowed ? EXECUTION_OUT_OF_OUTPUT
                      : box->timed_out    ? EXECUTION_OUT_OF_TIME
                                          : EXECUTION_FAILED;
    buf_free(&stream);
    if (tenancy->ending != EXECUTION_FAILED)
        return true;
    if (transcript->problem.text[0])
        return box_fail(box, error, "ended the command with an error", transcript->problem.text);
    return answered && box_fail(box, error, "ended the stream before the command's result", "");
}

static bool run_tar(struct tenancy *tenancy, const char *mode, struct error *error)
{
    const char *directory = tenancy->box.remote->directory;
    json_t *argv = json_pack("[ssosss]", "tar", mode, json_sprintf("%s/" BOX_ARCHIVE, directory),
                             "-C", directory, BOX_WORKSPACE);
    bool ok = execute(tenancy, argv, ERRAND_MS, error) &&
              ((tenancy->transcript.exited && tenancy->transcript.exit_code == 0) ||
               box_fail(&tenancy->box, error, "ran tar, which failed",
                        buf_text(&tenancy->transcript.errors)));

    json_decref(argv);
    return ok || fail_within(error, "cannot copy the workspace");
}

static bool put(struct tenancy *tenancy, struct error *error)
{
    struct box *box = &tenancy->box;

    return tenancy_pack(tenancy, error) &&
           box->remote->provider->upload(box, &tenancy->archive, error) &&
           run_tar(tenancy, "-xozf", error);
}

void direct_put(struct sandbox *sandbox)
{
    tenancy_work(sandbox->state, put, NULL);
}

static bool run(struct tenancy *tenancy, struct error *error)
{
    return execute(tenancy, tenancy->command, tenancy->limits.time_ms, error) ||
           fail_within(error, "the command may have run, and is not repeated");
}

static void report_run(struct tenancy *tenancy)
{
    const struct transcript *transcript = &tenancy->transcript;

    sandbox_output(tenancy->sandbox, false, buf_text(&transcript->output),
                   transcript->output.length);
    sandbox_output(tenancy->sandbox, true, buf_text(&transcript->errors),
                   transcript->errors.length);
    sandbox_exited(tenancy->sandbox, tenancy->ending,
                   transcript->exited ? transcript->exit_code : -1);
}

void direct_run(struct sandbox *sandbox)
{
    struct tenancy *tenancy = sandbox->state;
    const struct execution *execution = sandbox->execution;
    struct strlist argv = {0};

    strlist_add_all(&argv, "env", "-i", NULL);
    sandbox_environment(sandbox, &argv);
    strlist_add_all(&argv, "/bin/sh", "-c", CONFINE, "sh", NULL);
    strlist_addf(&argv, "%zu", (size_t)tenancy->limits.memory_bytes / KIB);
    strlist_addf(&argv, "%s/" BOX_WORKSPACE "/%s", tenancy->box.remote->directory,
                 execution->directory ? execution->directory : "");
    strlist_extend(&argv, execution->argv.items);
    tenancy->command = json_texts(&argv);
    strlist_free(&argv);
    tenancy_work(tenancy, run, report_run);
}

static bool collect(struct tenancy *tenancy, struct error *error)
{
    struct box *box = &tenancy->box;

    buf_reset(&tenancy->archive);
    /* A command that was cut off is still writing. */
    return tenancy->ending != EXECUTION_EXITED ||
           (run_tar(tenancy, "-czf", error) &&
            box->remote->provider->download(box, &tenancy->archive, error) &&
            tenancy_unpack(tenancy, error));
}

void direct_collect(struct sandbox *sandbox)
{
    tenancy_work(sandbox->state, collect, NULL);
}
