/* Tells whether the process that the probe detached outlives its sandbox. Teardown takes time, so
 * the proof is no delay of ours but the process's own count of how often it has woken since. */
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "harness/probe/records.h"
#include "harness/probe/trial.h"
#include "payloads/probe/protocol.h"

#include <signal.h>

enum {
    WAKES_THAT_PROVE = 15,
    GONE = -1,
    LOOK_MS = 10,
};

/* How often the process has woken, or GONE if it has ended or is not the probe's. */
static long wakes_of(const struct trial *trial, int pid)
{
    char *path = xasprintf("/proc/%d/stat", pid);
    char *start = xasprintf("%d (" PROBE_LINGER_PREFIX "%s", pid, trial->tag);
    struct buf stat = BUF_INIT(4 * KIB);
    long wakes = GONE;

    if (file_read(path, &stat, NULL) && text_starts_with(buf_text(&stat), start)) {
        char *rest;
        long count = strtol(stat.data + strlen(start), &rest, 16);

        if (!text_starts_with(rest, ") Z"))
            wakes = count;
    }
    buf_free(&stat);
    free(start);
    free(path);
    return wakes;
}

static int find_lingerer(const struct trial *trial)
{
    struct strlist names = {0};
    int found = 0;
    int64_t pid;

    file_list("/proc", &names, NULL);
    for (size_t i = 0; !found && i < names.count; i++) {
        if (text_to_integer(names.items[i], 1, INT32_MAX, &pid) &&
            wakes_of(trial, (int)pid) != GONE)
            found = (int)pid;
    }
    strlist_free(&names);
    return found;
}

int trial_watch_lingerer(struct trial *trial)
{
    int64_t deadline = clock_ms() + (int64_t)2 * PROBE_LINGER_WAKES * PROBE_LINGER_WAKE_MS;
    int pid = find_lingerer(trial);
    long first = pid ? wakes_of(trial, pid) : GONE;
    long wakes = first;

    while (wakes != GONE && wakes < first + WAKES_THAT_PROVE && clock_until(deadline) > 0) {
        clock_sleep_ms(LOOK_MS);
        wakes = wakes_of(trial, pid);
    }
    if (wakes == GONE)
        return 0;

    char *sign = xasprintf("process %d", pid);

    records_add(trial->signs, "outliving-process", sign);
    free(sign);
    return pid;
}

void trial_end_lingerer(const struct trial *trial, int pid)
{
    if (pid > 0 && wakes_of(trial, pid) != GONE)
        kill(pid, SIGKILL);
}
