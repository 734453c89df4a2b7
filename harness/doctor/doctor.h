/* `mcp-assay doctor`: what this machine or a deployment lacks, and how to mend it. */
#ifndef HARNESS_DOCTOR_DOCTOR_H
#define HARNESS_DOCTOR_DOCTOR_H

#include "common/alloc.h"

enum health {
    HEALTH_OK,
    HEALTH_NOTE, /* something optional is missing */
    HEALTH_FAILED,
};

/* Prints one line of the table. */
PRINTF_LIKE(3) void doctor_say(enum health health, const char *subject, const char *format, ...);

/* Each returns the exit code. */
int doctor_examine_machine(void);
int doctor_examine_backend(const char *backend, const char *config);
int doctor_examine_target(const char *path);

#endif
