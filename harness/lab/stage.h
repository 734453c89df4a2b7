/* The namespaces that a worker moves into, and the memory-backed folder that holds its lab. */
#ifndef HARNESS_LAB_STAGE_H
#define HARNESS_LAB_STAGE_H

#include "common/error.h"
#include "common/strlist.h"

/* The target's user and group in the worker's user namespace. On the host that is the user who
 * started us, or nobody if root did: host root owns too much, even with no capability. */
#define STAGE_USER 1000
#define STAGE_DISK_MIB 1024

struct stage {
    /* `path`/root has the lab's own files, and `path`/N what is shown as item N. */
    const char *path;
    int root;
    unsigned long host_network;
};

/* Needs a process with one thread. There is no way back, even after a failure. */
bool stage_enter(struct stage *stage, const struct strlist *shown, struct error *error);
/* Fails unless we have left the host's network, and loopback is the only interface that is up. */
bool stage_verify_sealed(const struct stage *stage, struct error *error);

#endif
