/* What a check of the driver "discovery" looks at: the value of its key "observes". */
#ifndef HARNESS_INSPECT_OBSERVATION_H
#define HARNESS_INSPECT_OBSERVATION_H

#include "harness/checks/check.h"

enum observation {
    OBSERVE_DEFINITIONS,
    OBSERVE_INSTRUCTIONS,
    OBSERVE_RESULTS,
    OBSERVE_COLLISIONS,
    OBSERVE_CHANGES, /* from here on, a running server is needed */
    OBSERVE_CLIENTS,
    OBSERVE_CACHE,
    OBSERVE_MARKER,
    OBSERVE_NOTHING,
};

enum observation observation_of(const struct check *check);
/* The first check that makes the observation, or NULL. */
const struct check *observation_check(const struct check_list *checks, enum observation wanted);

#endif
