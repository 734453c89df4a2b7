/* Child processes. No shell is involved, a child inherits only the descriptors named here, and it
 * is killed when the thread that started it ends. */
#ifndef COMMON_PROCESS_H
#define COMMON_PROCESS_H

#include "common/buf.h"
#include "common/error.h"

#include <stdint.h>
#include <sys/types.h>

enum process_stream {
    STREAM_NULL,
    STREAM_PIPE,
    STREAM_INHERIT,
    STREAM_SOCKET, /* like a pipe, but both ends can read and write */
};

struct process_spec {
    char *const *argv;        /* argv[0] is looked up in our own PATH */
    char *const *environment; /* NULL inherits ours */
    const char *folder;
    enum process_stream input;
    enum process_stream output;
    enum process_stream errors;
    const int *passed_fds; /* become descriptors 3, 4 and so on; at most 16 */
    size_t passed_count;
};

/* Our ends of the pipes are non-blocking; one that was not asked for is -1. The child leads a
 * session and a process group of its own. */
struct process {
    pid_t pid;
    int pidfd; /* readable once the child has ended; -1 where the kernel has none */
    int input;
    int output;
    int errors;
    bool ended;
    int status; /* once ended: the exit code, or 128 plus the signal */
};

#define PROCESS_INIT ((struct process){.pidfd = -1, .input = -1, .output = -1, .errors = -1})

bool process_start(struct process *process, const struct process_spec *spec, struct error *error);
/* True if the child has ended within the time. */
bool process_wait(struct process *process, int timeout_ms);
/* Closes its input, then sends SIGTERM, then SIGKILL to its group, with `grace_ms` between the
 * steps; 0 kills at once. Reaps it and closes every descriptor. Safe to repeat. */
void process_stop(struct process *process, int grace_ms);
/* Runs to the end and gives the status, or -1 with an error. Each buffer may be NULL, and keeps
 * the end of what does not fit. */
int process_run(const struct process_spec *spec, struct buf *output, struct buf *errors,
                int timeout_ms, struct error *error);

/* The path of a program in PATH, or NULL. */
char *process_find(const char *name);
/* The path of one of our own programs, which lie beside the running one. */
NEVER_NULL char *process_sibling(const char *name);

#endif
