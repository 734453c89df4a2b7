/* What the parts of the lab share. */
#ifndef HARNESS_LAB_INTERNAL_H
#define HARNESS_LAB_INTERNAL_H

#include "harness/lab/lab.h"
#include "harness/lab/spawn.h"
#include "harness/lab/stage.h"
#include "harness/witness/files.h"

#include <pthread.h>
#include <stdatomic.h>

#define LAB_BROWSER_POLICIES LAB_CONFIG "/browser"
#define LAB_RECORDERS LAB_ROOT "/recorders" /* last on PATH: for what is not installed */
#define LAB_RECORDER LAB_CONFIG "/recorder" /* what they all link to */
#define LAB_RUNS LAB_ROOT "/runs"           /* where canary programs report */
#define LAB_SECRET_COUNT 8

/* Past one of these the target is cut off. */
#define LAB_MAX_PROCESSES 512
#define LAB_MAX_MEMORY_MIB 4096
#define LAB_MAX_STDERR_MIB 256

/* The thread that watches one start of the target. */
struct monitor {
    pthread_t thread;
    bool running;
    atomic_bool reads_stdout;
    pthread_mutex_t lock; /* for what follows */
    struct buf stderr_tail;
    size_t stderr_bytes;    /* of this start */
    struct strlist missing; /* programs that it ran, and that are not installed */
    _Atomic(const char *) limit_hit;
};

struct lab {
    struct lab_options options;
    struct stage stage;
    struct file_witness *files;
    json_t *placeholders;
    json_t *variables;
    unsigned char key[32]; /* from which tokens are derived */
    struct lab_secret secrets[LAB_SECRET_COUNT];
    struct spawn target;
    bool target_seen; /* the program witness has seen the target itself start */
    const char *programs_unseen;
    struct monitor monitor;
};

/* tree.c. Opens a path of the lab through no link; -1 and errno on failure. */
int lab_open_path(const struct lab *lab, const char *path, int flags);
bool lab_has(const struct lab *lab, const char *path);
bool lab_put_text(struct lab *lab, const char *path, const char *text, struct error *error);
void lab_discard_written_files(struct lab *lab);
bool lab_watch(struct lab *lab, const char *path, enum watch_kind kind, struct error *error);

/* world.c: the folders, the system's own files, the workspace and the secrets. */
bool lab_furnish(struct lab *lab, struct error *error);

/* sandbox.c: what bubblewrap is told, as words that each end with a NUL. */
void lab_sandbox_options(const struct lab *lab, struct buf *words);

/* monitor.c */
bool lab_monitor_start(struct lab *lab, struct error *error);
/* Call once the target has been killed. */
void lab_monitor_join(struct lab *lab);

/* programs.c: lets one waiting execve go on, having recorded it. */
void lab_witness_program(struct lab *lab);

#endif
