/* What a scan has learned about how one tool answers: how many calls it bears at once, how often
 * it stalls, and how much time it has taken. */
#ifndef HARNESS_RUN_PACE_H
#define HARNESS_RUN_PACE_H

#include "harness/run/scan.h"

struct pace {
    int64_t quickest_ms;   /* of the calls that succeeded; 0 if none has */
    int64_t last_long_end; /* when the last long answer came */
    unsigned
        long_together; /* how many came right after another: it does not work through a queue */
    unsigned stalls;
    bool waits;     /* the target was seen idle while a call to it was open */
    bool overtaken; /* a ping was answered before an earlier call to it */
    /* Under the present driver. */
    int64_t spent_ms;
    int64_t answers;
};

/* Valid until the next call. */
struct pace *pace_of(struct scan *scan, const char *tool);
void pace_note_answer(struct pace *pace, const struct call *call);
/* Each call keeps the processor busy for long, so that many at once would look like a hang. */
bool pace_is_heavy(const struct pace *pace);
/* Its calls take long and cost nothing, so the more of them wait together the better. */
bool pace_only_waits(const struct pace *pace);
/* Each driver has its own time for a tool, so that none starves the next. */
void paces_restart_clocks(struct scan *scan);
void paces_free(struct scan *scan);

/* Why a slow tool gets no more calls from this driver, or NULL. */
const char *pace_out_of_time(struct scan *scan, const char *tool);

#endif
