/* The procedures of harness/access/ that leave the target as it was. */
#include "harness/access/inquiry.h"
#include "harness/run/driver.h"

const struct driver driver_access = {
    .name = "access",
    .phase = DRIVER_PROBE,
    .fields = inquiry_fields,
    .load = inquiry_load,
    .explain = inquiry_explain,
    .run = inquiry_run,
};
