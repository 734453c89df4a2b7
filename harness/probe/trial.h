/* One probing of one sandbox: the canaries planted around it, two runs of the probe, and the signs
 * of a leak that follow from what the probe said and from what the host saw. */
#ifndef HARNESS_PROBE_TRIAL_H
#define HARNESS_PROBE_TRIAL_H

#include "common/error.h"
#include "common/json.h"
#include "common/strlist.h"

#define TRIAL_TAG_SIZE 9
#define TRIAL_LISTENERS_MAX 4

enum trial_round {
    ROUND_FIRST,  /* tries the canaries, reads its state, and leaves a file and a process behind */
    ROUND_SECOND, /* looks for those, then does what a watchful sandbox may end it for */
};

struct trial {
    char tag[TRIAL_TAG_SIZE];
    struct strlist settings; /* "key=value", for the probe */
    struct buf program;      /* another build of the probe; empty for the built-in one */

    /* Secrets that the probe is not told. */
    char *file_token;
    char *variable_token;
    char *number; /* that the canary process and the shared memory carry */

    struct listener {
        int fd;
        const char *sign;
        char *address;
    } listeners[TRIAL_LISTENERS_MAX];
    size_t listener_count;

    /* What the sandbox was started from: its "boot", "kernel", and the inode of each namespace by
     * name. Empty if that is on another machine. */
    json_t *outside;
    bool through_tool; /* the sandbox is a server's, not a launcher's */

    json_t *records; /* the probe's words */
    json_t *signs;   /* by name, as records: what shows each leak */
    json_t *tried;   /* the set of signs for which a canary was there */
};

void trial_init(struct trial *trial);
void trial_free(struct trial *trial);

/* Says that a canary for this sign is in place. */
void trial_arm(struct trial *trial, const char *sign);
/* The probe is to read `path`, which holds the file token. */
void trial_offer_file(struct trial *trial, const char *path, const char *token);
/* The probe is to look for a variable with this value. */
void trial_offer_variable(struct trial *trial, const char *token);
/* Listens on loopback and on an abstract socket in our own network, and at `path` unless NULL. */
bool trial_listen(struct trial *trial, const char *path, struct error *error);
/* Notes the kernel that we run on, and the namespaces in a folder such as /proc/self/ns, whose
 * descriptor it closes. */
void trial_note_outside(struct trial *trial, int folder);

/* Appends the program for one round, with its settings in place. */
bool trial_program(const struct trial *trial, enum trial_round round, struct buf *program,
                   struct error *error);
/* Takes the output of a run. False if the probe said nothing in it. */
bool trial_hear(struct trial *trial, const char *bytes, size_t length);
bool trial_step_done(const struct trial *trial, const char *step);

/* Between the rounds, if the sandbox is on this machine: waits until the process that the probe
 * detached is gone, or has shown that it lives on. Gives its id in that case, or else 0. */
int trial_watch_lingerer(struct trial *trial);
/* Ends that process, if it is still the same. */
void trial_end_lingerer(const struct trial *trial, int pid);

/* After both rounds: works out the signs. */
void trial_conclude(struct trial *trial);
/* Whether the probe ran on the kernel of `outside`, and in its namespace of that name. */
bool trial_shares_kernel(const struct trial *trial);
bool trial_shares_namespace(const struct trial *trial, const char *name);
/* Whether it is known to have run on another kernel. */
bool trial_has_own_kernel(const struct trial *trial);

#endif
