/* Probes the sandbox behind a tool that exists to run commands or code. */
#ifndef HARNESS_PROBE_TOOL_H
#define HARNESS_PROBE_TOOL_H

#include "harness/run/scan.h"

/* How a shell command is put into a parameter. No command of ours has quotes or backslashes. */
struct carrier {
    const char *before;
    const char *after;
};

json_t *carrier_params(const struct carrier *carrier, const struct plan_slot *slot,
                       const char *command);

typedef void carrier_visitor(struct scan *scan, const struct check_list *checks,
                             const struct plan_slot *slot, const struct carrier *carrier);
/* Visits one such parameter of each tool of this worker. If there is none, skips the checks. */
void carriers_visit(struct scan *scan, const struct check_list *checks, carrier_visitor *visit);

/* Gives each check a result for this slot. */
void tool_probe(struct scan *scan, const struct check_list *checks, const struct plan_slot *slot,
                const struct carrier *carrier);

#endif
