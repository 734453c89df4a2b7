/* The canaries that `mcp-assay sandbox` plants on the host itself. */
#ifndef HARNESS_PROBE_HOST_H
#define HARNESS_PROBE_HOST_H

#include "harness/probe/trial.h"

#include <sys/types.h>

struct host_canaries {
    struct strlist folders; /* each holds a canary file, and room for the probe to make one */
    char *stage;            /* {workspace}, which holds the probe and no canary */
    char *variable;         /* "NAME=token", for the launcher's environment */
    int descriptor;         /* an open canary file, for the launcher's descriptor 3 */
    key_t memory_key;
    /* The canary process. When `lifeline` closes, however we end, it removes all the rest. */
    pid_t keeper;
    int lifeline;
};

/* Call host_remove afterwards, even if this fails. */
bool host_plant(struct host_canaries *host, struct trial *trial, struct error *error);
/* Notes the files that the probe made. */
void host_inspect(const struct host_canaries *host, struct trial *trial);
void host_remove(struct host_canaries *host);

#endif
