/* One worker's view of the target: what every driver gets. To start a scan see jobs.h. */
#ifndef HARNESS_RUN_SCAN_H
#define HARNESS_RUN_SCAN_H

#include "common/strlist.h"
#include "harness/checks/check.h"
#include "harness/client/client.h"
#include "harness/launch/launch.h"
#include "harness/plan/plan.h"
#include "harness/witness/effects.h"
#include "reports/report.h"

struct deployment;
struct lab;
struct network;
struct scan;

#define SCAN_ENDED_EARLY "the scan ended early"
#define SCAN_MAX_JOBS 64
/* The defaults of start_timeout_ms, call_timeout_ms and late_ms. */
#define SCAN_START_MS 30000
#define SCAN_CALL_MS 10000
#define SCAN_LATE_MS 5000
#define SCAN_TOOL_MS 30000
/* Sizes of a plan, in slots, above which fewer payloads are sent. */
#define SCAN_SMALL_PLAN 16
#define SCAN_LARGE_PLAN 48

/* Members left zero take their defaults. Lists end with NULL and may be NULL. */
struct scan_options {
    const char *kind;          /* the command, for the report: "scan" or "lab" */
    const char *name;          /* of the target; default: what it calls itself */
    const char *fallback_name; /* set by scan_run, for a target that gives none */

    /* The target: a deployment, or else a command to start in the lab. */
    struct deployment *deployment;
    struct launch_request launch;
    const char *url;      /* where the command serves HTTP; NULL for stdio */
    char *const *headers; /* "Name: value"; these and the URL may hold placeholders */
    const json_t *given;  /* benign arguments: {"tool": {"parameter": value}} */
    int start_timeout_ms;
    int call_timeout_ms;
    int64_t message_limit;   /* what the target promises: bytes in a request; 0 if unknown */
    int64_t session_limit;   /* what the target promises: sessions for one user; 0 if unknown */
    int64_t session_seconds; /* likewise, the idle time after which one ends */

    /* For the reference stack. */
    bool nests;            /* see lab_options */
    char *const *services; /* started even if no placeholder names them */
    /* Runs in each worker once the services are up, before the target starts. */
    bool (*prepare)(struct scan *scan, void *context, struct error *error);
    void *context;

    /* The work. */
    const struct check_list *checks;   /* the selected ones */
    void (*errand)(struct scan *scan); /* runs in their place: see errand.h */
    const char *only_tool;             /* for replay: test no other entry point */
    bool one_era;                      /* make no second pass with a legacy client */
    bool abridged;                     /* send only the leading payloads of each injection check */
    bool thorough;                     /* every payload in every slot, whatever it costs */
    uint64_t seed;
    unsigned jobs;          /* labs side by side; default: one for each core, up to 4 */
    unsigned shard, shards; /* part `shard` (from 1) of `shards` */
    int late_ms;            /* the longest wait for late effects */
    int tool_ms;            /* how long one driver may spend on a slow tool; 0: no limit */
};

struct scan {
    const struct scan_options *options;
    struct lab *lab;               /* NULL against a deployment */
    struct deployment *deployment; /* NULL in the lab */
    struct network *network;       /* the lab's witness or the user's; may be NULL */
    struct effects *effects;
    struct report *report;

    char *url;              /* with placeholders filled in; NULL for stdio */
    struct strlist headers; /* likewise */
    struct client *client;  /* connected as the first identity. scan_restart() replaces it */
    struct listing lists[LIST_PROMPTS + 1]; /* as first listed */

    size_t effects_before_payloads; /* how many there were when the benign calls had been found */

    const char *client_name; /* for the next restart; NULL for our own */
    bool second_era;         /* this is the second pass, with a legacy client */
    bool ended; /* the target is gone for good, or a cap is reached: drivers should return */
    struct scan_state *state;
};

/* The target. */

/* The plan of all entry points that may be called. The first call looks for the benign calls. */
struct plan *scan_plan(struct scan *scan);
/* Whether a repeat gets scouts first, and the other payloads only if those show something new. */
bool scan_sifts(struct scan *scan);
/* Removes the files that cases have left in the workspace, or a tool that walks it would get slower
 * with each one. Those that look like the server's own stay. */
void scan_tidy_workspace(struct scan *scan);
/* Puts back what payloads may have spoiled: the workspace, and what benign calls made or opened. */
void scan_renew_state(struct scan *scan);
/* Whether this worker tests the entry point of that name. */
bool scan_owns(const struct scan *scan, const char *name);
/* client_request on scan->client, but a target that crashed is restarted for the next call. For
 * many calls see batch.h. */
struct call *scan_call(struct scan *scan, const char *method, json_t *params);
/* One more client of an HTTP target, connected; the caller closes it. `identity` counts the target
 * file's from 0. In the lab, `headers` (NULL-terminated) replace scan->headers unless NULL. */
struct client *scan_connect(struct scan *scan, size_t identity, char *const *headers,
                            enum client_era era, struct error *error);
/* What scan_connect would pass to client_open for an identity, for a caller to alter. Its `route`
 * keeps raw HTTP in scope too. */
struct client_options scan_client_options(struct scan *scan, size_t identity);
/* Whether the target answers a request that needs no work. */
bool scan_responds(struct scan *scan);
/* Waits for a call that needs no work. It stays pending if the target looks asleep for good. */
void scan_await_answer(struct scan *scan, struct call *call);
/* Starts the target afresh (a deployment is only connected anew). On failure the scan has ended. */
bool scan_restart(struct scan *scan);
/* The same, but nothing is listed, so scan->client cannot mirror arguments in headers. */
bool scan_restart_unlisted(struct scan *scan);
/* Ends the scan with a reason: exit code 3, unless there are findings. */
PRINTF_LIKE(2) void scan_fail(struct scan *scan, const char *format, ...);

/* Cases and effects. */

/* Makes a case id from the seed and has the witnesses look for it. */
void scan_new_case(struct scan *scan, char id[CASE_ID_SIZE]);
/* On return, every effect that has happened is in scan->effects. */
void scan_sync(struct scan *scan);
/* Waits for late effects. The run loop does so once, before `conclude`; a driver needs it only to
 * confirm a finding. */
void scan_await_late_effects(struct scan *scan);
/* The state of the service of that name, or NULL if it was not started. */
void *scan_service(const struct scan *scan, const char *name);

/* Results; for findings see check_finding(). `tool` and `parameter` may be NULL. */

/* A pass turns inconclusive if a witness has lost events or the scan has ended. */
PRINTF_LIKE(6)
void scan_result(struct scan *scan, const struct check *check, const char *tool,
                 const char *parameter, enum verdict verdict, const char *format, ...);
/* The same, for a result that counts its payloads. */
void scan_add_result(struct scan *scan, struct result result);

#endif
