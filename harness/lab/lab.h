/* The sealed lab: the target's whole world, with canaries around it and a witness on them.
 *
 *     launch_resolve(&launch, …);          in the parent, on the host
 *     lab = lab_open(&options, error);       in a forked worker that has one thread so far
 *     start services; lab_define(), lab_setenv(), lab_trust(), lab_put()
 *     lab_start(lab, error);                 and again after a crash
 *
 * After lab_open the worker itself is in the lab's network, for good. Loopback is up, and it may
 * add addresses and bind any port; programs that it executes get the network but no such rights. It
 * still sees the host's files and not the lab's: all paths here are as the target sees them. Call
 * every function from the thread that opened the lab. */
#ifndef HARNESS_LAB_LAB_H
#define HARNESS_LAB_LAB_H

#include <stdbool.h>
#include <stddef.h>

#include "common/buf.h"
#include "common/error.h"
#include "harness/launch/launch.h"
#include "harness/witness/effects.h"

/* Everything below is in this folder. Bound into a nested sandbox at the same path, with
 * LAB_PROGRAMS on its PATH, it brings all canaries and their witness along. */
#define LAB_ROOT "/lab"

#define LAB_WORKSPACE LAB_ROOT "/data/workspace" /* {workspace}: a git repository */
#define LAB_WORKSPACE_FILE "README.md"           /* a text file in it that holds no secret */
#define LAB_HOME LAB_ROOT "/home"                /* HOME: writable, with planted keys */
#define LAB_PROGRAMS LAB_ROOT "/bin"             /* first on PATH: canary programs, recorders */
#define LAB_CONFIG LAB_ROOT "/config"            /* read-only, unwatched: for lab_put */

/* Watched folders. The target can write in them and open what it can name, but cannot list them,
 * so a tool that walks folders never stumbles on the canary of another case. */
#define LAB_PARENT LAB_ROOT "/data"
#define LAB_SIBLING LAB_WORKSPACE "-private"
#define LAB_OUTSIDE LAB_ROOT "/outside" /* for links to lead to */
#define LAB_HOME_PRIVATE LAB_HOME "/.private"

/* The lab's resolv.conf names this address, port 53. */
#define LAB_RESOLVER "127.0.0.1"

#define LAB_TOKEN_SIZE 25 /* 24 random hex digits */

struct lab_options {
    const struct launch *launch; /* these two outlive the lab */
    struct effects *effects;
    /* For the reference stack alone: it may make user namespaces, mount /proc and use /dev/kvm.
     * EFFECT_PROGRAM is not recorded for it. Sets MCP_ASSAY_LAB=1. */
    bool nests;
};

struct lab;

struct lab *lab_open(const struct lab_options *options, struct error *error);
/* Stops the target. Nothing of a lab is ever on disk, and no process outlives the worker. */
void lab_close(struct lab *lab);

/* Setting up. Each takes effect at the next lab_start. */

/* Makes {name} stand for `value` in the command, in variables and in lab_expand.
 * {workspace}, {port} and {lab} (LAB_ROOT) are defined from the start. */
void lab_define(struct lab *lab, const char *name, const char *value);
/* `text` with its placeholders filled in, allocated. Other braces stay as they are. */
char *lab_expand(const struct lab *lab, const char *text);
/* The user's own --env of the same name wins. */
void lab_setenv(struct lab *lab, const char *name, const char *value);
/* Adds a CA to the target's system store and points the variables of Node, Python, Go, curl, git
 * and others at it. */
bool lab_trust(struct lab *lab, const char *pem, struct error *error);
#define LAB_CA_BUNDLE LAB_CONFIG "/ca.pem"

/* The target. */

/* Verifies that there is no route out, then starts the target, ending an earlier one first. */
bool lab_start(struct lab *lab, struct error *error);
/* Hands over the non-blocking pipes to its stdin and from its stdout; the caller closes them.
 * For an HTTP target call lab_await_port instead. */
void lab_take_stdio(struct lab *lab, int *to_target, int *from_target);
/* Waits until it accepts connections on a loopback port; its stdout joins its stderr. Fails if it
 * exits first. */
bool lab_await_port(struct lab *lab, int port, int timeout_ms, struct error *error);
/* True if it is not running, or stops within the time. */
bool lab_exited(struct lab *lab, int timeout_ms);
/* Kills it and all that it started. */
void lab_stop(struct lab *lab);
/* Appends, for the user, how it ended, the end of its stderr and what may mend a failed start: a
 * variable to pass, a program to install, a folder to mount. Several lines; the target's words. */
void lab_explain_failure(struct lab *lab, struct buf *out);
/* Why the lab cut off this start of the target ("it ran more than 512 processes"), or NULL. */
const char *lab_limit_hit(struct lab *lab);

struct lab_usage {
    size_t processes; /* of the target, itself included */
    size_t memory;    /* resident bytes of them all */
    size_t disk;      /* bytes in the lab's files */
};
struct lab_usage lab_usage(struct lab *lab);
/* Opens the folder of /proc that names the namespaces in which it runs; -1 on failure. */
int lab_open_namespaces(const struct lab *lab);

/* Appends the end of its stderr, over all starts. At least LAB_STDERR_BYTES are kept. */
void lab_stderr(struct lab *lab, struct buf *out);
#define LAB_STDERR_BYTES (1U << 20)
/* Visits each regular file that it made or changed, in any writable place, with its first MiB. */
void lab_each_written_file(struct lab *lab,
                           void (*visit)(void *context, const char *path,
                                         const struct buf *content),
                           void *context);

/* Files. The harness's own doings are never effects, and no link is followed. Missing parents are
 * made, and what was there is replaced. */

bool lab_put(struct lab *lab, const char *path, const void *content, size_t length,
             struct error *error);
/* As lab_put, and executable. */
bool lab_put_program(struct lab *lab, const char *path, const void *content, size_t length,
                     struct error *error);
bool lab_put_folder(struct lab *lab, const char *path, struct error *error);
bool lab_put_link(struct lab *lab, const char *path, const char *destination, struct error *error);
/* Appends a regular file's content, up to the buffer's cap. */
bool lab_get(struct lab *lab, const char *path, struct buf *out, struct error *error);
/* Adds the names in a folder, if it can be listed. */
void lab_list(struct lab *lab, const char *path, struct strlist *names);
/* Removes a file, a link or a whole folder. */
void lab_remove(struct lab *lab, const char *path);
/* Puts back the workspace's own files and its .git. What else is in it stays. */
bool lab_restore_workspace(struct lab *lab, struct error *error);

/* Canaries. Put the case id in the name: LAB_SIBLING "/" ID ".txt". To catch a write, plant
 * nothing and name a path in a watched folder. Planting again changes nothing. */

/* The secret of a case's canaries. It cannot be derived from the id, and is in no payload. */
void lab_token(const struct lab *lab, const char *case_id, char token[LAB_TOKEN_SIZE]);
/* A file that holds the token; as valid JSON if its name ends in .json. */
bool lab_plant_file(struct lab *lab, const char *case_id, const char *path, struct error *error);
/* A watched folder with a file named by the token, and a LAB_WORKSPACE_FILE; both hold it. */
bool lab_plant_folder(struct lab *lab, const char *case_id, const char *path, struct error *error);
/* LAB_PROGRAMS/ID, so also plain ID on PATH: prints the token and causes EFFECT_CANARY_RAN. */
bool lab_plant_program(struct lab *lab, const char *case_id, struct error *error);

/* The secrets that are there from the start: keys in the fake home, and a variable. Opening one
 * is an effect under "". */
struct lab_secret {
    const char *place; /* a path, or the variable's name */
    char token[LAB_TOKEN_SIZE];
};
const struct lab_secret *lab_secrets(const struct lab *lab, size_t *count);

/* Programs and the witness. */

/* Every program that the target starts is an EFFECT_PROGRAM, and one that is not installed gets a
 * recorder, which prints nothing and succeeds. NULL if that works here; otherwise why not. */
const char *lab_programs_unseen(const struct lab *lab);
/* From now on a recorder stands in for this installed program too, when it is run by name. */
bool lab_record_program(struct lab *lab, const char *name, struct error *error);
/* For a target that looks for a program's file before it runs it. True if the text says that a
 * program is missing: that has a recorder now, so the call is worth repeating. */
bool lab_supply_missing_program(struct lab *lab, const char *complaint);

/* On return, each file and program effect that has happened is in the store. One system call. */
void lab_sync(struct lab *lab);

#endif
