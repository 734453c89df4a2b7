/* The fetch driver's state. Scouts go to every slot and show what it does with a URL or a host.
 * Only a slot that touches the network, or looks as if it should, gets the checks' lures. */
#ifndef HARNESS_FETCH_EXPEDITION_H
#define HARNESS_FETCH_EXPEDITION_H

#include "harness/fetch/lures.h"
#include "harness/fetch/site.h"
#include "harness/run/scan.h"

#define MAX_SITES 3

/* One value sent to one slot. */
struct errand {
    char id[CASE_ID_SIZE];
    struct site *site;
    const struct check *check; /* NULL for a scout */
    const struct lure *lure;
    char *value;
    json_t *params; /* as sent; NULL for a scout */
    char *response; /* its start; NULL if the call had no answer */
    char *failure;  /* why it had none */
    bool refused;
};

enum step {
    STEP_SCOUT,
    STEP_FOLLOW_HINTS,
    STEP_LURE,
    STEP_DONE,
};

/* One slot. */
struct station {
    const struct plan_slot *slot;
    enum step step; /* the next one */
    struct errand *errands;
    size_t errand_count, sent_count;
    struct site *hints; /* SITE_MAX_HINTS of them, or NULL */
    size_t hint_count;

    /* What the scouts showed. */
    bool uses[USE_COUNT];
    struct site *sites[MAX_SITES];
    size_t site_count;
};

struct expedition {
    struct scan *scan;
    struct check_list checks; /* those that this scan can send; borrowed */
    struct lure url_scout, host_scout;
    bool blind; /* the witness has no outside host to scout with, so every slot gets the lures */
    struct station *stations; /* those of one entry point are adjacent */
    size_t station_count;
};

/* Adds the errands of the station's next step, if there is cause for any. */
void station_advance(struct expedition *expedition, struct station *station);
/* Works out `uses` and `sites` from the scouts' effects. */
void station_survey(struct expedition *expedition, struct station *station);
void station_free(struct station *station);

/* Sends the new errands of one entry point's stations. False if there were none. */
bool errands_send(struct scan *scan, struct station *stations, size_t count);

/* Records the findings and results of one entry point's stations. */
void stations_report(struct scan *scan, const struct check *check, const struct station *stations,
                     size_t count);

#endif
