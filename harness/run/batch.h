/* Keeps many requests in flight on scan->client. When the target crashes or hangs it is restarted,
 * and the requests that were in flight are sent again one by one, so only the culprit is lost. */
#ifndef HARNESS_RUN_BATCH_H
#define HARNESS_RUN_BATCH_H

#include "harness/run/scan.h"

struct batch_request {
    const char *method;
    json_t *params; /* the batch takes it over */
    bool alone;     /* nothing else is in flight meanwhile */
    void *tag;      /* the caller's own */
};

struct batch {
    /* Fills in the next request. False if there is none now; it is asked again after each `done`.
     */
    bool (*next)(void *context, struct batch_request *request);
    /* Called once for each request: with the target's answer, which is freed afterwards, or with
     * NULL and a sentence on why there is none (a crash, a hang, throttling, an expired token). */
    void (*done)(void *context, const struct batch_request *request, struct call *answer,
                 const char *failure);
    void *context;
    /* The entry point that all requests go to, or NULL. Its pace carries over between batches, and
     * a setting that they change is put back afterwards. */
    const struct plan_entry *entry;
};

/* Returns when `next` has no more and all are done, or when the scan has ended. */
void batch_run(struct scan *scan, const struct batch *batch);

#endif
