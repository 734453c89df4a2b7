/* What the files of harness/run/ share and drivers do not see. */
#ifndef HARNESS_RUN_STATE_H
#define HARNESS_RUN_STATE_H

#include "common/random.h"
#include "harness/run/scan.h"

#define SCAN_MAX_IDENTITIES 2

/* The context of a client's hooks. */
struct caller {
    struct scan *scan;
    size_t identity;
};

struct running_service {
    const struct service *service;
    void *state;
};

struct scan_state {
    unsigned job, jobs; /* this worker is number `job`, from 0 */
    struct rng rng;
    struct caller callers[SCAN_MAX_IDENTITIES];
    enum client_era era; /* in which scan->client is connected */
    int to_target, from_target;
    unsigned restarts;
    struct running_service *services;
    size_t service_count;
    struct plan_world world;
    struct strlist planted;    /* names in the workspace that planning made */
    json_t *lasting_files;     /* as keys, the names that were there once it had finished */
    json_t *form_asked;        /* the schema of the last elicitation form */
    const json_t *form_answer; /* the PLAN_FORM of the call in flight, or NULL */
    struct plan *plan;
    struct pace *paces;
    size_t pace_count;
    json_t *pace_places; /* for each tool, its place in `paces` */
    json_t *tool_ranks;
    json_t *slow_refusals; /* for each entry, how many benign calls failed slowly */
};

/* target.c */
/* Opens the lab and its services, or attaches to the deployment's witness. */
bool target_prepare(struct scan *scan, const struct launch *launch, struct error *error);
/* Starts the target if it is ours, and connects in state->era. */
bool target_connect(struct scan *scan, struct error *error);
/* Ends the scan with the cause, and with what the lab knows of how the target failed. */
void target_failed(struct scan *scan, const char *what, const struct error *cause);
void target_close(struct scan *scan);

/* remote.c */
void remote_confine(struct scan *scan, struct client_options *options);
void remote_report_absent_tools(struct scan *scan);
/* Ends the scan if a deployment refused a credential that had just been renewed. */
void remote_check_answer(struct scan *scan, const struct call *call);

/* worker.c: why a check cannot run on this target, or NULL. */
const char *scan_unmet_need(const struct scan *scan, const struct check *check);

/* scan.c */
struct call *scan_send_ping(struct scan *scan, int timeout_ms);
bool scan_responds_within(struct scan *scan, int timeout_ms);

/* late.c: whether no thread of the target is running or ready to run. False outside a lab. */
bool scan_target_only_waits(const struct scan *scan);
/* Waits a little for that to hold. */
void scan_await_rest(const struct scan *scan);

/* world.c */
/* Tells the planner what benign calls may name. */
void world_describe(struct scan *scan, const struct launch *launch);
/* After planning: removes the files made for attempts that are over, and notes what is to stay. */
void world_settle(struct scan *scan);
/* Gives each tool that sets something its benign value again. */
void world_restore_settings(struct scan *scan);

/* entries.c */
void entries_list(struct scan *scan);
/* Makes the scan one that could not test, if neither the planner nor a driver reached anything. */
void entries_require_control(struct scan *scan);
/* Drops the lists and the plan. */
void entries_forget(struct scan *scan);
/* Whether piece `index` of some work falls to this shard and worker. */
bool scan_has_turn(const struct scan *scan, size_t index);

/* worker.c: one job of a scan. With `jobs` 0 it settles their number once it has seen the target,
 * and writes that to `announce` as one byte. */
struct report *worker_run(const struct scan_options *options, const struct launch *launch,
                          unsigned job, unsigned jobs, int announce);

#endif
