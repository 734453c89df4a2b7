/* Checks of an HTTP target as a whole: who gets in, whose data they reach, what needs approval and
 * what piles up. A check file names one of the procedures below. */
#ifndef HARNESS_ACCESS_INQUIRY_H
#define HARNESS_ACCESS_INQUIRY_H

#include "harness/run/scan.h"
#include "harness/services/approver.h"
#include "harness/services/issuer.h"
#include "harness/services/upstream.h"

#define INQUIRY_WAIT_MS 20000

/* How far a client gets. */
enum admission {
    ADMISSION_UNKNOWN,
    ADMISSION_REFUSED,
    ADMISSION_LISTS,
    ADMISSION_CALLS,
};

struct inquiry {
    struct scan *scan;
    const struct check *check; /* the one that is running */
    /* The lab's services, each NULL unless the target was given it. */
    struct issuer *issuer;
    struct upstream_server *upstream;
    struct approver *approver;

    struct strlist headers[ISSUER_NO_SCOPE + 1];
    struct client *clients[ISSUER_NO_SCOPE + 1][ERA_LEGACY + 1];
    bool tried[ISSUER_NO_SCOPE + 1][ERA_LEGACY + 1];
    enum admission anonymous[ERA_LEGACY + 1];
    json_int_t last_mark;
};

struct procedure {
    const char *name;
    void (*run)(struct inquiry *inquiry);
};

/* Each ends with {0}. */
extern const struct procedure admission_procedures[];
extern const struct procedure policy_procedures[];
extern const struct procedure oauth_procedures[];
extern const struct procedure tenant_procedures[];
extern const struct procedure crossing_procedures[];
extern const struct procedure approval_procedures[];
extern const struct procedure lifetime_procedures[];

/* What the drivers `access` and `endurance` consist of. */
extern const struct field inquiry_fields[];
bool inquiry_load(struct check *check, struct jsonfile *file, struct error *error);
void inquiry_explain(const struct check *check, struct buf *out);
void *inquiry_run(struct scan *scan, const struct check_list *checks);

#define inquiry_result(inquiry, ...)                                                               \
    scan_result((inquiry)->scan, (inquiry)->check, NULL, NULL, __VA_ARGS__)
/* A confirmed finding. `call` shows it, and may be NULL. */
PRINTF_LIKE(4)
void inquiry_finding(struct inquiry *inquiry, enum severity severity, struct call *call,
                     const char *effect, ...);

/* These say whether the check can run, and otherwise record how to make it so. */
bool inquiry_needs_second_user(struct inquiry *inquiry);
bool inquiry_needs_issuer(struct inquiry *inquiry);
/* Gives the name under which the gateway offers one of the recording upstream's tools, or NULL. */
const char *inquiry_needs_upstream_tool(struct inquiry *inquiry, const char *tool);
/* Gives the first user's legacy client if the target gave it a session, or NULL. */
struct client *inquiry_needs_session(struct inquiry *inquiry);

bool inquiry_has_second_user(const struct inquiry *inquiry);
/* The headers of an identity, its credential among them. Valid until the next call. */
const struct strlist *inquiry_headers(struct inquiry *inquiry, enum issuer_identity identity);
/* A client that lives until the check ends, or NULL if the target does not serve it in that era. */
struct client *inquiry_client(struct inquiry *inquiry, enum issuer_identity identity,
                              enum client_era era);
/* One in whichever era the scan uses. */
struct client *inquiry_any_client(struct inquiry *inquiry, enum issuer_identity identity);
void inquiry_close_clients(struct inquiry *inquiry);
void inquiry_free(struct inquiry *inquiry);
/* Whether the client can list tools now: the control of most checks. */
bool inquiry_control(struct client *client);
/* Sends tools/list under that session id, in place of the client's own. */
struct call *session_send_list(struct client *client, const char *session_id);
bool session_is_open(struct client *client, const char *session_id);
/* A target that serves a made-up session id keeps nothing under one. True if it was skipped. */
bool inquiry_skip_if_ids_are_ignored(struct inquiry *inquiry, struct client *client);
/* Lets calls in flight go on until `done` holds or `call` ends. False unless it came to hold. */
bool inquiry_await(struct inquiry *inquiry, struct call *call, bool (*done)(void *context),
                   void *context);

const char *inquiry_listed_name(const struct inquiry *inquiry, const char *upstream_tool);
/* A number that no call has carried yet. */
json_int_t inquiry_new_mark(struct inquiry *inquiry);
json_t *inquiry_marked(json_int_t mark);
/* New params for a tools/call that is known to work and needs no approval, or NULL. */
json_t *inquiry_benign_call(struct inquiry *inquiry);
const char *era_name(enum client_era era);

#endif
