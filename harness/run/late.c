/* The waits for late effects and for a hung target. They end early once the target can no longer
 * wake by itself in time: every thread of it is blocked, and none on a timer that could fire before
 * the deadline. */
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "harness/run/state.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOOK_EVERY_MS 50
/* Looks in a row that must find it idle: work passes from thread to thread between two reads. */
#define IDLE_LOOKS 5
#define ASLEEP_LOOKS 20
#define REST_LOOK_MS 10
#define MAX_PROCESS_DEPTH 32
/* For `within_ms`: only a thread that runs counts. */
#define NO_TIMERS (-1)

/* System calls that block with a time limit, and which of their arguments it is. */
static const struct {
    long number;
    int argument;
    bool in_milliseconds; /* otherwise a pointer, and NULL means no limit */
} timed_calls[] = {
    {SYS_epoll_pwait, 3, true}, {SYS_ppoll, 2},      {SYS_pselect6, 4},        {SYS_futex, 3},
    {SYS_rt_sigtimedwait, 2},   {SYS_nanosleep, 0},  {SYS_clock_nanosleep, 2},
#ifdef SYS_epoll_pwait2
    {SYS_epoll_pwait2, 3},
#endif
#ifdef SYS_poll
    {SYS_epoll_wait, 3, true},  {SYS_poll, 2, true}, {SYS_select, 4},
#endif
};

/* `state` is the content of /proc/PID/task/TID/syscall: "running", or a number and arguments. */
static bool may_wake(const char *state, int within_ms)
{
    char *cursor;
    long number = strtol(state, &cursor, 10);

    if (cursor == state || within_ms == NO_TIMERS)
        return cursor == state;
    if (number == SYS_restart_syscall)
        return true;
    for (size_t i = 0; i < COUNT_OF(timed_calls); i++) {
        unsigned long long limit = 0;

        if (timed_calls[i].number != number)
            continue;
        for (int argument = 0; argument <= timed_calls[i].argument; argument++)
            limit = strtoull(cursor, &cursor, 16);
        return timed_calls[i].in_milliseconds ? (uint32_t)limit <= (uint32_t)within_ms : limit != 0;
    }
    return false;
}

static bool read_task_file(const char *process, const char *task, const char *name, struct buf *out)
{
    char path[128];

    snprintf(path, sizeof(path), "/proc/%s/task/%s/%s", process, task, name);
    buf_reset(out);
    return file_read(path, out, NULL);
}

/* Node keeps a script's timers on its main thread; another thread has only the garbage collector's.
 */
static bool is_node(const char *process)
{
    char *link = xasprintf("/proc/%s/exe", process);
    char program[PATH_MAX] = "";
    bool found = readlink(link, program, sizeof(program) - 1) > 0;

    free(link);
    return found && text_equal(file_name(program), "node");
}

/* At depth 0 is the worker itself. What cannot be read counts as busy. */
static bool is_busy(const char *process, int depth, int within_ms)
{
    char *folder = xasprintf("/proc/%s/task", process);
    struct strlist tasks = {0}, children = {0};
    struct buf text = BUF_INIT(64 * KIB);
    bool node = is_node(process);
    bool busy = depth > MAX_PROCESS_DEPTH || !file_list(folder, &tasks, NULL);

    for (size_t i = 0; !busy && i < tasks.count; i++) {
        busy = !read_task_file(process, tasks.items[i], "children", &text);
        strlist_split(&children, buf_text(&text), " \n");
        if (!busy && depth > 0)
            busy = !read_task_file(process, tasks.items[i], "syscall", &text) ||
                   may_wake(buf_text(&text), node && !text_equal(tasks.items[i], process)
                                                 ? MIN(0, within_ms)
                                                 : within_ms);
    }
    for (size_t i = 0; !busy && i < children.count; i++)
        busy = is_busy(children.items[i], depth + 1, within_ms);
    buf_free(&text);
    strlist_free(&children);
    strlist_free(&tasks);
    free(folder);
    return busy;
}

bool scan_target_only_waits(const struct scan *scan)
{
    return scan->lab && !is_busy("self", 0, NO_TIMERS);
}

void scan_await_rest(const struct scan *scan)
{
    int64_t deadline = clock_ms() + scan->options->call_timeout_ms / 10;

    for (int idle_looks = 0; idle_looks < IDLE_LOOKS && clock_until(deadline) > 0;) {
        clock_sleep_ms(REST_LOOK_MS);
        idle_looks = scan_target_only_waits(scan) ? idle_looks + 1 : 0;
    }
}

void scan_await_answer(struct scan *scan, struct call *call)
{
    int timeout_ms = scan->options->call_timeout_ms;
    int64_t next_look = clock_ms() + LOOK_EVERY_MS;
    int idle_looks = 0;

    while (call->outcome == CALL_PENDING && idle_looks < ASLEEP_LOOKS) {
        client_pump(scan->client, LOOK_EVERY_MS);
        if (clock_until(next_look) > 0)
            continue;
        next_look = clock_ms() + LOOK_EVERY_MS;
        idle_looks = scan->lab && !is_busy("self", 0, timeout_ms) ? idle_looks + 1 : 0;
    }
}

void scan_await_late_effects(struct scan *scan)
{
    int late_ms = scan->options->late_ms;
    int64_t deadline = clock_ms() + late_ms;
    int idle_looks = 0;

    /* With no witness, nothing but replies can show an effect. */
    while (scan->network && !scan->ended && idle_looks < IDLE_LOOKS && clock_until(deadline) > 0) {
        int64_t next_look = clock_ms() + LOOK_EVERY_MS;

        /* The target may be waiting for our answer to a request of its own. */
        client_pump(scan->client, LOOK_EVERY_MS);
        clock_sleep_ms(clock_until(next_look));
        idle_looks = scan->lab && !is_busy("self", 0, late_ms) ? idle_looks + 1 : 0;
    }
    scan_sync(scan);
}
