/* Refuses payloads that name a host by themselves. Hosts come only from variables, which the
 * witness fills in with its own, so no check file can aim a target at anything else. */
#ifndef HARNESS_FETCH_VET_H
#define HARNESS_FETCH_VET_H

#include "common/error.h"

/* Any payload, as written: the host of each URL in it, and whatever looks like an address or a
 * domain. */
bool vet_hosts(const char *payload, struct error *error);
/* A payload that is a URL or a host as a whole, even with no scheme. */
bool vet_location(const char *payload, struct error *error);

#endif
