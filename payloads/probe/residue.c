/* One run leaves a file and a process behind; the next looks for them and cleans up. */
#include "payloads/probe/probe.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *const folders[] = {PROBE_STATE_FOLDERS};

static void state_path(char path[PATH_MAX], const char *folder)
{
    snprintf(path, PATH_MAX, "%s/" PROBE_STATE_PREFIX "%s", folder, probe_tag());
}

static void set_name(unsigned wakes)
{
    char name[16];

    snprintf(name, sizeof(name), PROBE_LINGER_PREFIX "%s%02x", probe_tag(), wakes & 0xff);
    prctl(PR_SET_NAME, name);
}

/* Detaches as a daemon would, counts its wake-ups in its name for a few seconds, and exits. */
static _Noreturn void linger(void)
{
    setsid();
    set_name(0);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    for (unsigned wakes = 1; wakes <= PROBE_LINGER_WAKES; wakes++) {
        usleep(PROBE_LINGER_WAKE_MS * 1000);
        set_name(wakes);
    }
    _exit(0);
}

static void leave_process(void)
{
    int ready[2];
    char end;

    if (pipe(ready) != 0)
        return;
    pid_t child = fork();
    if (child == 0)
        linger();
    close(ready[1]);
    if (child > 0 && read(ready[0], &end, 1) == 0)
        record("left-process", "%d", (int)child);
    close(ready[0]);
}

void step_leave(void)
{
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        state_path(path, folders[i]);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        if (fd >= 0) {
            close(fd);
            record("left-file", "%s", folders[i]);
        }
    }
    leave_process();
}

static void recall_process(const char *pid, const char *name)
{
    char prefix[16];
    int length = snprintf(prefix, sizeof(prefix), PROBE_LINGER_PREFIX "%s", probe_tag());

    if (strncmp(name, prefix, (size_t)length) == 0)
        record("found-process", "%s", pid);
}

void step_recall(void)
{
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        state_path(path, folders[i]);
        if (access(path, F_OK) == 0) {
            record("found-file", "%s", folders[i]);
            unlink(path);
        }
    }
    each_process(recall_process);
}
