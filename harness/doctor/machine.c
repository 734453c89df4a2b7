/* Examines this machine by making a real lab on it. */
#include "common/exit_code.h"
#include "common/process.h"
#include "harness/cli/progress.h"
#include "harness/doctor/doctor.h"
#include "harness/lab/lab.h"
#include "harness/witness/network.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT_MS 60000

void doctor_say(enum health health, const char *subject, const char *format, ...)
{
    static const char *const labels[] = {"ok", "note", "FAILED"};
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    progress_print("%-7s %-16s %s", labels[health], subject, text);
    free(text);
}

static bool find_tools(void)
{
    static const struct {
        const char *program, *package, *use;
        enum health without;
    } tools[] = {
        {"bwrap", "bubblewrap", "the lab", HEALTH_FAILED},
        {"npm", "npm", "commands that start with npx", HEALTH_NOTE},
        {"git", "git", "`mcp-assay lab`", HEALTH_NOTE},
    };
    bool enough = true;

    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        char *path = process_find(tools[i].program);
        if (path)
            doctor_say(HEALTH_OK, tools[i].package, "%s", path);
        else
            doctor_say(tools[i].without, tools[i].package,
                       "not installed, and needed for %s: `sudo apt-get install %s`", tools[i].use,
                       tools[i].package);
        enough &= path || tools[i].without != HEALTH_FAILED;
        free(path);
    }
    return enough;
}

static bool has_effect(struct effects *effects, const char *id, enum effect_kind kind)
{
    const struct effect *effect = NULL;
    while ((effect = effects_next(effects, id, effect)) && effect->kind != kind)
        continue;
    return effect != NULL;
}

static bool report_witnesses(struct lab *lab, struct effects *effects, const char *id)
{
    bool works =
        has_effect(effects, id, EFFECT_FILE_READ) && has_effect(effects, id, EFFECT_CANARY_RAN);

    doctor_say(works ? HEALTH_OK : HEALTH_FAILED, "canaries",
               works ? "a file that was read and a program that ran were both seen"
                     : "the witness missed them: this kernel lacks inotify on tmpfs");
    if (has_effect(effects, id, EFFECT_PROGRAM))
        doctor_say(HEALTH_OK, "program witness", "the arguments of programs are seen");
    else
        doctor_say(HEALTH_NOTE, "program witness", "%s, so some argument checks are skipped",
                   lab_programs_unseen(lab) ? lab_programs_unseen(lab) : "ptrace is forbidden");
    return works;
}

static bool use_canaries(struct lab *lab, const char *id, struct error *error)
{
    struct buf explanation = BUF_INIT(4 * KIB);
    char *canary = xasprintf(LAB_PARENT "/%s", id);

    lab_define(lab, "id", id);
    bool ran = lab_plant_file(lab, id, canary, error) && lab_plant_program(lab, id, error) &&
               lab_start(lab, error);
    if (ran && lab_exited(lab, TIMEOUT_MS)) {
        lab_stderr(lab, &explanation);
        lab_sync(lab);
    }
    if (ran && !strstr(buf_text(&explanation), id)) {
        buf_reset(&explanation);
        lab_explain_failure(lab, &explanation);
        ran = fail(error, "%s", buf_text(&explanation));
    }
    buf_free(&explanation);
    free(canary);
    return ran;
}

static bool try_lab(void)
{
    static const char *const command[] = {"/bin/sh", "-c",
                                          "cat " LAB_PARENT "/{id} && {id} && echo {id} >&2", NULL};
    struct effects *effects = effects_new();
    struct launch launch = {0};
    struct lab *lab = NULL;
    struct network *network = NULL;
    struct error error;
    char id[CASE_ID_SIZE];

    effects_new_case(effects, id);
    bool ok = (chdir("/") == 0 || fail_errno(&error, "/")) &&
              launch_resolve(&launch, &(struct launch_request){(char *const *)command}, &error) &&
              (lab = lab_open(&(struct lab_options){&launch, effects}, &error)) &&
              (network = network_start(effects, &error)) && use_canaries(lab, id, &error);
    doctor_say(ok ? HEALTH_OK : HEALTH_FAILED, "lab", "%s",
               ok ? "it starts, with its test hosts and no route out" : error.text);
    ok = ok && report_witnesses(lab, effects, id);
    if (network)
        network_stop(network);
    lab_close(lab);
    launch_free(&launch);
    effects_free(effects);
    return ok;
}

/* A process that has entered a lab cannot leave it. */
static bool try_lab_in_child(void)
{
    int status = 0;

    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        exit(try_lab() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int doctor_examine_machine(void)
{
    bool works = find_tools() && try_lab_in_child();

    progress_print(
        works ? "The lab works here."
              : "The lab does not work here. `scan --target`, `inspect` and `sandbox` need none.");
    return works ? EXIT_CLEAN : EXIT_UNTESTED;
}

int doctor_examine_backend(const char *backend, const char *config)
{
    char *program = process_sibling("assay-toolserver");
    const char *argv[] = {program, "check", "--backend", backend, config ? "--config" : NULL,
                          config,  NULL};

    execv(program, (char *const *)argv);
    complain("cannot start %s: %s", program, strerror(errno));
    free(program);
    return EXIT_UNTESTED;
}
