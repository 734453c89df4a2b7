/* One job of a scan: brings the target up, and runs the drivers on it in each era that it speaks.
 */
#include "common/file.h"
#include "common/text.h"
#include "harness/cli/invocation.h"
#include "harness/cli/progress.h"
#include "harness/deploy/deployment.h"
#include "harness/lab/lab.h"
#include "harness/run/driver.h"
#include "harness/run/pace.h"
#include "harness/run/state.h"

#include <sched.h>
#include <string.h>

#define MAX_DEFAULT_JOBS 4
/* Each lab pays for a start and a plan of its own, which fewer tools would not earn back. */
#define TOOLS_PER_JOB 8

/* A driver's share of one pass over the target. */
struct assignment {
    const struct driver *driver;
    struct check_list checks;
    void *state;
    bool ran;
};

const char *scan_unmet_need(const struct scan *scan, const struct check *check)
{
    if (check->needs & NEED_LAB && !scan->lab)
        return "it needs the lab: scan the server's command with `mcp-assay scan -- COMMAND`";
    if (check->needs & NEED_STDIO && scan->url)
        return "it applies only to stdio servers";
    if (check->needs & NEED_HTTP && !scan->url)
        return "it applies only to HTTP servers";
    if (check->needs & NEED_DISRUPTION && scan->deployment && !scan->deployment->disruptive)
        return "it may crash or block the target: set \"disruptive\": true in the target file";
    return NULL;
}

static void assign(struct scan *scan, struct assignment *assignment, size_t index)
{
    const struct check_list *checks = scan->options->checks;
    const struct driver *driver = assignment->driver = drivers[index];

    if ((scan->second_era && !driver->per_era) ||
        (!driver->per_entry && !scan_has_turn(scan, index)))
        return;
    for (size_t i = 0; i < checks->count; i++) {
        struct check *check = checks->items[i];
        const char *unmet = scan_unmet_need(scan, check);

        if (check->driver == driver && unmet)
            scan_result(scan, check, NULL, NULL, VERDICT_SKIPPED, "%s", unmet);
        else if (check->driver == driver)
            *ARRAY_PUSH(assignment->checks.items, assignment->checks.count) = check;
    }
}

static void run_assignment(struct scan *scan, struct assignment *assignment)
{
    if (!scan->ended && !client_alive(scan->client))
        scan_restart(scan);
    paces_restart_clocks(scan);
    scan_tidy_workspace(scan);
    world_restore_settings(scan);
    assignment->ran = !scan->ended;
    if (assignment->ran)
        assignment->state = assignment->driver->run(scan, &assignment->checks);
    for (size_t i = 0; !assignment->ran && i < assignment->checks.count; i++)
        scan_result(scan, assignment->checks.items[i], NULL, NULL, VERDICT_INCONCLUSIVE,
                    SCAN_ENDED_EARLY);
}

/* Runs the drivers of a phase, and tells whether any of them has a conclusion to draw. */
static bool run_phase(struct scan *scan, struct assignment *assignments, enum driver_phase phase)
{
    bool pending = false;

    for (struct assignment *each = assignments; each->driver; each++) {
        if (each->driver->phase == phase && each->checks.count > 0) {
            run_assignment(scan, each);
            pending |= each->ran && each->driver->conclude;
        }
    }
    return pending;
}

static void conclude(struct scan *scan, struct assignment *assignments)
{
    for (struct assignment *each = assignments; each->driver; each++) {
        if (each->ran && each->driver->conclude)
            each->driver->conclude(scan, each->state);
        each->ran = false;
    }
}

static void run_pass(struct scan *scan)
{
    size_t count = 0;

    while (drivers[count])
        count++;

    struct assignment *assignments = xcalloc(count + 1, sizeof(*assignments));

    for (size_t i = 0; i < count; i++)
        assign(scan, &assignments[i], i);

    bool pending = run_phase(scan, assignments, DRIVER_OBSERVE);

    if (run_phase(scan, assignments, DRIVER_PROBE) || pending)
        scan_await_late_effects(scan);
    conclude(scan, assignments);
    run_phase(scan, assignments, DRIVER_DISRUPT);
    conclude(scan, assignments);
    entries_require_control(scan);
    for (size_t i = 0; i < count; i++)
        free(assignments[i].checks.items);
    free(assignments);
}

static bool has_work_per_era(const struct check_list *checks)
{
    for (size_t i = 0; i < checks->count; i++) {
        if (checks->items[i]->driver->per_era)
            return true;
    }
    return false;
}

/* A server need not say that it speaks the older revisions too, so the only way to know is to try.
 */
static void run_second_era(struct scan *scan)
{
    if (scan->ended || scan->options->one_era || scan->state->era != ERA_MODERN ||
        !has_work_per_era(scan->options->checks))
        return;
    scan->state->era = ERA_LEGACY;
    if (!target_connect(scan, NULL))
        return;
    scan->second_era = true;
    report_add_fact(scan->report, "Also tested as", client_server(scan->client)->revision);
    if (scan->state->job == 0)
        progress_stage("It speaks %s too: testing that route",
                       client_server(scan->client)->revision);
    entries_forget(scan);
    entries_list(scan);
    run_pass(scan);
}

static bool connect_first(struct scan *scan)
{
    struct error error;

    if (target_connect(scan, &error))
        return true;
    /* Some older stdio servers end when they are asked for server/discover. */
    scan->state->era = ERA_LEGACY;
    if (!scan->url && lab_exited(scan->lab, 0) && target_connect(scan, &error))
        return true;
    target_failed(scan, scan->lab ? "the target did not start" : "no connection", &error);
    return false;
}

static void introduce_target(struct scan *scan)
{
    const struct server_info *server = client_server(scan->client);
    const char *name = scan->options->name ? scan->options->name : server->name;
    size_t tools = json_array_size(scan->lists[LIST_TOOLS].items);

    if (!*name)
        name = scan->options->fallback_name;
    report_set_target(scan->report, name, *server->version ? server->version : NULL);
    report_add_fact(scan->report, "Transport", server->transport);
    report_add_fact(scan->report, "Protocol", server->revision);
    if (scan->state->job == 0)
        progress_stage("Connected to %s %s over %s (%s): %zu tool%s", name, server->version,
                       server->transport, server->revision, tools, tools == 1 ? "" : "s");
}

static unsigned choose_jobs(const struct scan *scan)
{
    size_t jobs =
        json_array_size(scan->lists[LIST_TOOLS].items) / scan->options->shards / TOOLS_PER_JOB;
    cpu_set_t cores;

    if (!scan->lab || scan->ended || scan->options->only_tool)
        return 1;
    if (scan->options->jobs)
        return scan->options->jobs;
    if (sched_getaffinity(0, sizeof(cores), &cores) == 0 && jobs > (size_t)CPU_COUNT(&cores))
        jobs = (size_t)CPU_COUNT(&cores);
    return jobs > MAX_DEFAULT_JOBS ? MAX_DEFAULT_JOBS : jobs ? (unsigned)jobs : 1;
}

static void redact(struct scan *scan, const struct launch *launch)
{
    redact_credentials(scan->report, scan->headers.items);
    redact_credentials(scan->report, launch->env.items);
    for (size_t i = 0; scan->deployment && i < scan->deployment->secrets.count; i++)
        report_redact(scan->report, scan->deployment->secrets.items[i]);
}

struct report *worker_run(const struct scan_options *options, const struct launch *launch,
                          unsigned job, unsigned jobs, int announce)
{
    struct scan_state state = {job, jobs, {options->seed}, .to_target = -1, .from_target = -1};
    struct scan scan = {
        .options = options,
        .deployment = options->deployment,
        .effects = effects_new(),
        .report =
            report_new(options->kind, options->name ? options->name : options->fallback_name, NULL),
        .state = &state,
    };
    struct error error;

    /* Shards of one scan may share a witness, and must not share case ids. */
    state.rng.state = rng_next(&state.rng) + ((uint64_t)options->shard << 32 | job);
    if (!target_prepare(&scan, launch, &error))
        scan_fail(&scan, "%s", error.text);
    world_describe(&scan, launch);
    if (!scan.ended && connect_first(&scan)) {
        entries_list(&scan);
        introduce_target(&scan);
        remote_report_absent_tools(&scan);
    }
    if (jobs == 0) {
        state.jobs = choose_jobs(&scan);
        fd_write_all(announce, &(unsigned char){(unsigned char)state.jobs}, 1);
    }
    if (!options->errand) {
        run_pass(&scan);
        run_second_era(&scan);
    } else if (!scan.ended) {
        options->errand(&scan);
    }
    redact(&scan, launch);
    entries_forget(&scan);
    target_close(&scan);
    effects_free(scan.effects);
    paces_free(&scan);
    return scan.report;
}
