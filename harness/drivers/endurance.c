/* The procedures of harness/access/ that load or restart the target, and so run last. */
#include "harness/access/inquiry.h"
#include "harness/run/driver.h"

const struct driver driver_endurance = {
    .name = "endurance",
    .phase = DRIVER_DISRUPT,
    .fields = inquiry_fields,
    .load = inquiry_load,
    .explain = inquiry_explain,
    .run = inquiry_run,
};
