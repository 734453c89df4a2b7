/* What an upstream's process may know of the gateway's environment: a few harmless variables, and
 * those that the config names. */
#ifndef TARGETS_GATEWAY_UPSTREAM_ENVIRONMENT_H
#define TARGETS_GATEWAY_UPSTREAM_ENVIRONMENT_H

#include "targets/gateway/config/config.h"

void environment_build(const struct upstream_config *config, struct strlist *variables);

#endif
