/* `scan --config`: every stdio server of a client's config, each in a lab of its own. */
#ifndef HARNESS_DISCOVERY_CONFIGURED_H
#define HARNESS_DISCOVERY_CONFIGURED_H

#include "harness/run/scan.h"

/* One report on the config and its servers, or NULL if the file is no config. `shared` holds what
 * the servers have in common. No variable in the config is filled from our own environment. */
struct report *configured_scan(const char *path, const struct scan_options *shared,
                               struct error *error);

#endif
