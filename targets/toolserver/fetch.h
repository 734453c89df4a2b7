/* The command that fetch_url runs in its sandbox. */
#ifndef TARGETS_TOOLSERVER_FETCH_H
#define TARGETS_TOOLSERVER_FETCH_H

#include "common/error.h"
#include "common/strlist.h"

/* Refuses all but http and https, for the URL and for every redirect. Which hosts may be reached is
 * the egress proxy's matter. */
bool fetch_add_url(struct strlist *argv, const char *url, struct error *error);

#endif
