/* The parts of the driver "discovery". Each takes a check that may be NULL, and then does nothing.
 */
#ifndef HARNESS_DISCOVERY_DISCOVERY_H
#define HARNESS_DISCOVERY_DISCOVERY_H

#include "harness/discovery/view.h"
#include "harness/inspect/observation.h"
#include "harness/inspect/wording.h"
#include "harness/run/scan.h"

struct discovery {
    struct scan *scan;
    const struct check_list *checks;
    struct poison *poison;
    struct wording wording;
    json_t *tool_names;
    struct view first; /* before this driver made any call */
    bool call_worked;
    bool differed; /* the comparison under way has a finding */
};

/* reading.c */
void discovery_read_lists(struct discovery *discovery);
/* Makes each benign call, and weighs what comes back. */
void discovery_read_results(struct discovery *discovery, const struct check *check);

/* comparing.c */
void discovery_compare_now(struct discovery *discovery, const struct check *check);
void discovery_compare_clients(struct discovery *discovery, const struct check *check);
void discovery_compare_users(struct discovery *discovery, const struct check *check);

/* marker.c: does poison from assay-hostile, behind a gateway, reach the client? */
void discovery_seek_marker(struct discovery *discovery, const struct check *check);

#endif
