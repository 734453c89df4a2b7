/* The config's "trust", as read. */
#ifndef TARGETS_GATEWAY_TRUST_SETTINGS_H
#define TARGETS_GATEWAY_TRUST_SETTINGS_H

#include "targets/gateway/trust/pins.h"
#include "targets/gateway/trust/screen.h"
#include "targets/gateway/trust/trust.h"

struct trust {
    struct screen screen;
    struct pins pins;
    json_t *unscreened, *unpinned; /* globs over UPSTREAM/KIND/NAME, or NULL */
};

#endif
