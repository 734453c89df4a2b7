/* A driver carries out the checks that name it. harness/drivers/NAME.c defines
 * `const struct driver driver_NAME`, and the build finds it by its file name. */
#ifndef HARNESS_RUN_DRIVER_H
#define HARNESS_RUN_DRIVER_H

#include "common/jsonfile.h"

struct check;
struct check_list;
struct scan;

/* The order in which drivers run on one target. */
enum driver_phase {
    DRIVER_OBSERVE, /* sees the target as it started: no tool has been called */
    DRIVER_PROBE,   /* sends payloads; the one wait for late effects follows */
    DRIVER_DISRUPT, /* may crash, block or restart the target */
};

struct driver {
    const char *name;
    enum driver_phase phase;
    /* True: every worker runs it, on the entry points for which scan_owns() holds.
     * False: it tests the target as a whole, and one worker runs it. */
    bool per_entry;
    /* True: runs once more, with a legacy scan->client, if the target speaks both eras. */
    bool per_era;

    /* The keys that its check files may hold beside the common ones, with NULL destinations: the
     * loader checks their types, and they are read from check->json. Ends with {0}; may be NULL. */
    const struct field *fields;
    /* Optional. Validates further, failing with jsonfile_fail(), and may set check->compiled,
     * which `unload` frees even after a failure. No I/O. */
    bool (*load)(struct check *check, struct jsonfile *file, struct error *error);
    void (*unload)(void *compiled);
    /* Optional. Appends plain lines about what is sent, for `explain` and `--dry-run`. */
    void (*explain)(const struct check *check, struct buf *out);

    /* Runs the selected checks of this driver that apply to the target, in their order, and records
     * results with the scan_* functions. Give each check a result.
     * What it returns (NULL is fine) is passed to `conclude`. */
    void *(*run)(struct scan *scan, const struct check_list *checks);
    /* Optional. Called after the wait for late effects, the target still up; frees `state`. */
    void (*conclude)(struct scan *scan, void *state);
};

/* All of them, by name, ending with NULL. */
extern const struct driver *const drivers[];

#endif
