/* Screens what an upstream says with the poison rules. Each function is one defence, and gives
 * false if its subject must be refused whole. */
#ifndef TARGETS_GATEWAY_TRUST_SCREEN_H
#define TARGETS_GATEWAY_TRUST_SCREEN_H

#include "common/poison/poison.h"

enum screen_action {
    SCREEN_OFF,
    SCREEN_FLAG,
    SCREEN_STRIP,
    SCREEN_REFUSE,
};

struct screen {
    struct poison *poison;
    enum poison_level threshold;
    enum screen_action definitions; /* and instructions */
    enum screen_action results;
};

bool screen_definition(const struct screen *screen, json_t *definition, json_t *flags);
bool screen_instructions(const struct screen *screen, json_t *string, json_t *flags);
bool screen_result(const struct screen *screen, json_t *result, json_t *flags);

#endif
