#include "targets/agent/watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "targets/agent/boot.h"

/* Fields of /proc/PID/stat, counted from the one after the program's name. */
enum {
    STAT_THREADS = 18,
    STAT_RESIDENT_PAGES = 22
};

static const char *const machine_folders[] = {
    "/sys/hypervisor",
    "/sys/firmware",
    "/sys/firmware/acpi/tables",
    "/sys/bus/virtio/devices",
};

enum {
    MACHINE_FOLDERS = sizeof machine_folders / sizeof machine_folders[0]
};

/* A filter cannot be taken off, so these outlast the session that loaded it. */
static bool filtered;
static int listener = -1;

/* A kernel numbers the watches of a new inotify descriptor from 1, skipping those that fail. */
static const char *watched_folders[MACHINE_FOLDERS + 1];

static struct event *watch_fd(struct watch *watch, int fd, event_callback_fn callback)
{
    struct event *event = event_new(bufferevent_get_base(watch->channel->stream), fd,
                                    EV_READ | EV_PERSIST, callback, watch);

    if (event)
        event_add(event, NULL);
    return event;
}

static void on_machine_look(evutil_socket_t fd, short what, void *context)
{
    struct watch *watch = context;
    _Alignas(struct inotify_event) char events[4096];
    ssize_t got = read(fd, events, sizeof events);

    (void)what;
    for (ssize_t at = 0; at < got;) {
        const struct inotify_event *event = (const void *)(events + at);

        if ((event->mask & IN_OPEN) && event->wd > 0 && event->wd <= MACHINE_FOLDERS)
            channel_send(watch->channel, FRAME_HYPERVISOR, watched_folders[event->wd],
                         strlen(watched_folders[event->wd]));
        at += (ssize_t)(sizeof *event + event->len);
    }
}

static void on_syscall(evutil_socket_t fd, short what, void *context)
{
    struct watch *watch = context;
    struct pollfd pending = {.fd = fd, .events = POLLIN};
    struct seccomp_notif call = {0};
    uint64_t numbers[1 + AGENT_SYSCALL_ARGS];

    (void)what;
    /* Receiving blocks if the caller has died in the meantime. */
    if (poll(&pending, 1, 0) != 1 || !(pending.revents & POLLIN) ||
        ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return;
    numbers[0] = (uint64_t)call.data.nr;
    memcpy(numbers + 1, call.data.args, sizeof call.data.args);
    channel_send_numbers(watch->channel, FRAME_SYSCALL, numbers, 1 + AGENT_SYSCALL_ARGS);

    struct seccomp_notif_resp refusal = {.id = call.id, .error = -EPERM};
    ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND, &refusal);
}

void watch_start(struct watch *watch, struct channel *channel)
{
    *watch = (struct watch){.channel = channel};
    if (listener >= 0)
        watch->syscalls = watch_fd(watch, listener, on_syscall);

    int fd = boot_is_machine() ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;
    if (fd < 0)
        return;
    for (size_t i = 0; i < MACHINE_FOLDERS; i++) {
        int id = inotify_add_watch(fd, machine_folders[i], IN_OPEN | IN_ONESHOT);

        if (id > 0 && id <= MACHINE_FOLDERS)
            watched_folders[id] = machine_folders[i];
    }
    watch->machine = watch_fd(watch, fd, on_machine_look);
}

/* gVisor has no listeners. There the same calls are refused unseen. */
static bool load_without_listener(struct sock_fprog *program)
{
    for (size_t i = 0; i < program->len; i++) {
        struct sock_filter *step = &program->filter[i];

        if (step->code == (BPF_RET | BPF_K) && step->k == SECCOMP_RET_USER_NOTIF)
            step->k = SECCOMP_RET_ERRNO | EPERM;
    }
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, program) == 0;
}

bool watch_syscalls(struct watch *watch, const uint8_t *program, size_t length)
{
    static struct sock_filter steps[BPF_MAXINSNS];
    struct sock_fprog filter = {(unsigned short)(length / sizeof steps[0]), steps};

    if (filtered)
        return true;
    errno = EINVAL;
    if (length > sizeof steps || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return false;
    memcpy(steps, program, length);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &filter);
    if (listener >= 0)
        watch->syscalls = watch_fd(watch, listener, on_syscall);
    filtered = listener >= 0 || load_without_listener(&filter);
    return filtered;
}

void watch_flush(struct watch *watch)
{
    if (watch->machine)
        on_machine_look(event_get_fd(watch->machine), EV_READ, watch);
}

void watch_stop(struct watch *watch)
{
    if (watch->syscalls)
        event_free(watch->syscalls);
    watch_free_event(watch->machine);
}

static void add_process_usage(struct usage *usage, const char *pid)
{
    char text[1024];

    snprintf(text, sizeof text, "/proc/%s/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t got = read(fd, text, sizeof text - 1);
    close(fd);
    text[got > 0 ? got : 0] = '\0';

    /* The name may hold spaces and brackets of its own. */
    const char *field = strrchr(text, ')');
    uint64_t threads = 0, pages = 0;
    for (int index = 1; field && (field = strchr(field, ' ')); index++, field++) {
        if (index == STAT_THREADS)
            threads = strtoull(field, NULL, 10);
        if (index == STAT_RESIDENT_PAGES)
            pages = strtoull(field, NULL, 10);
    }
    /* A machine's kernel threads hold no pages; neither does a zombie, which has its parent. */
    if (pages == 0 && boot_is_machine())
        return;
    usage->tasks += threads;
    usage->memory_bytes += pages * (uint64_t)getpagesize();
}

struct usage watch_usage(void)
{
    struct usage usage = {0};
    DIR *proc = opendir("/proc");
    const struct dirent *entry;

    if (!proc)
        return usage;
    while ((entry = readdir(proc)))
        if (strtol(entry->d_name, NULL, 10) > 1)
            add_process_usage(&usage, entry->d_name);
    closedir(proc);
    return usage;
}

void watch_free_event(struct event *event)
{
    if (!event)
        return;
    int fd = event_get_fd(event);
    event_free(event);
    if (fd >= 0)
        close(fd);
}
