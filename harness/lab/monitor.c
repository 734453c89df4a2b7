/* The thread that serves the witnesses, keeps the target's stderr and enforces the limits. */
#include "common/clock.h"
#include "common/file.h"
#include "harness/lab/internal.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#define CHECK_INTERVAL_MS 100
/* Enough reads to empty a pipe of the largest size. */
#define MAX_READS 16
#define QUOTED(number) #number
#define NUMBER(macro) QUOTED(macro)

enum source {
    SOURCE_EXIT,
    SOURCE_FILES,
    SOURCE_PROGRAMS,
    SOURCE_STDERR,
    SOURCE_STDOUT,
    SOURCES
};

/* Without the pages that it shares with files, which every process would count again. */
static size_t resident_bytes(int processes, const char *pid)
{
    char text[128] = "";
    char *field;

    snprintf(text, sizeof(text), "%s/statm", pid);
    int fd = openat(processes, text, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, sizeof(text) - 1);
    fd_close(&fd);
    if (length <= 0)
        return 0;
    text[length] = '\0';
    (void)strtoul(text, &field, 10);
    size_t resident = strtoul(field, &field, 10);
    size_t shared = strtoul(field, NULL, 10);
    return resident > shared ? (resident - shared) * (size_t)getpagesize() : 0;
}

struct lab_usage lab_usage(struct lab *lab)
{
    struct lab_usage usage = {0};
    struct statfs disk;
    int fd = openat(lab->target.processes, ".", O_RDONLY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (isdigit((unsigned char)entry->d_name[0]) &&
            strtol(entry->d_name, NULL, 10) > SPAWN_OWN_PROCESSES) {
            usage.processes++;
            usage.memory += resident_bytes(fd, entry->d_name);
        }
    }
    if (folder)
        closedir(folder);
    if (fstatfs(lab->stage.root, &disk) == 0)
        usage.disk = (disk.f_blocks - (disk.f_ffree ? disk.f_bfree : 0)) * (size_t)disk.f_bsize;
    return usage;
}

int lab_open_namespaces(const struct lab *lab)
{
    /* The last of bubblewrap's own processes is the first one in the target's namespaces. */
    return openat(lab->target.processes, NUMBER(SPAWN_OWN_PROCESSES) "/ns", O_PATH | O_CLOEXEC);
}

static void cut_off(struct lab *lab, const char *reason)
{
    lab->monitor.limit_hit = reason;
    spawn_kill(&lab->target);
}

static void enforce_limits(struct lab *lab)
{
    struct lab_usage usage = lab_usage(lab);

    if (usage.processes > LAB_MAX_PROCESSES)
        cut_off(lab, "it ran more than " NUMBER(LAB_MAX_PROCESSES) " processes");
    else if (usage.memory > LAB_MAX_MEMORY_MIB * MIB)
        cut_off(lab, "it took more than " NUMBER(LAB_MAX_MEMORY_MIB) " MiB of memory");
    else if (usage.disk >= STAGE_DISK_MIB * MIB)
        cut_off(lab, "it filled the lab's " NUMBER(STAGE_DISK_MIB) " MiB of disk");
}

const char *lab_limit_hit(struct lab *lab)
{
    return lab->monitor.limit_hit;
}

/* False at the end of the stream. */
static bool keep_output(struct lab *lab, int fd)
{
    struct monitor *monitor = &lab->monitor;
    struct buf *tail = &monitor->stderr_tail;
    char chunk[64 * KIB];
    ssize_t length = 0;

    pthread_mutex_lock(&monitor->lock);
    for (int i = 0; i < MAX_READS && (length = read(fd, chunk, sizeof(chunk))) > 0; i++) {
        /* The buffer has room for twice what is kept, so that it is seldom moved. */
        if (tail->length + (size_t)length > tail->limit)
            buf_consume(tail, tail->length - LAB_STDERR_BYTES);
        buf_append(tail, chunk, (size_t)length);
        monitor->stderr_bytes += (size_t)length;
    }
    if (monitor->stderr_bytes > LAB_MAX_STDERR_MIB * MIB)
        cut_off(lab, "it wrote more than " NUMBER(LAB_MAX_STDERR_MIB) " MiB to stderr");
    pthread_mutex_unlock(&monitor->lock);
    return length != 0;
}

void lab_stderr(struct lab *lab, struct buf *out)
{
    keep_output(lab, lab->target.process.errors);
    if (lab->monitor.reads_stdout)
        keep_output(lab, lab->target.process.output);
    pthread_mutex_lock(&lab->monitor.lock);
    buf_append_tail(out, buf_text(&lab->monitor.stderr_tail), lab->monitor.stderr_tail.length);
    pthread_mutex_unlock(&lab->monitor.lock);
}

static void serve(struct lab *lab, struct pollfd *sources)
{
    if (sources[SOURCE_FILES].revents)
        file_witness_drain(lab->files);
    if (sources[SOURCE_PROGRAMS].revents & POLLIN)
        lab_witness_program(lab);
    else if (sources[SOURCE_PROGRAMS].revents)
        sources[SOURCE_PROGRAMS].fd = -1;
    for (int i = SOURCE_STDERR; i <= SOURCE_STDOUT; i++) {
        if (sources[i].revents && !keep_output(lab, sources[i].fd))
            sources[i].fd = -1;
    }
}

static void *run(void *context)
{
    struct lab *lab = context;
    int64_t next_check = clock_ms() + CHECK_INTERVAL_MS;
    struct pollfd sources[SOURCES] = {
        [SOURCE_EXIT] = {lab->target.process.pidfd, POLLIN},
        [SOURCE_FILES] = {file_witness_fd(lab->files), POLLIN},
        [SOURCE_PROGRAMS] = {lab->target.listener, POLLIN},
        [SOURCE_STDERR] = {lab->target.process.errors, POLLIN},
        [SOURCE_STDOUT] = {-1, POLLIN},
    };
    bool reads_stdout = false;

    while (!sources[SOURCE_EXIT].revents) {
        if (!reads_stdout && (reads_stdout = lab->monitor.reads_stdout))
            sources[SOURCE_STDOUT].fd = lab->target.process.output;
        if (poll(sources, SOURCES, clock_until(next_check)) > 0)
            serve(lab, sources);
        if (clock_until(next_check) == 0 || sources[SOURCE_EXIT].revents) {
            enforce_limits(lab);
            next_check = clock_ms() + CHECK_INTERVAL_MS;
        }
    }
    return NULL;
}

bool lab_monitor_start(struct lab *lab, struct error *error)
{
    struct monitor *monitor = &lab->monitor;

    monitor->limit_hit = NULL;
    monitor->stderr_bytes = 0;
    monitor->reads_stdout = false;
    errno = pthread_create(&monitor->thread, NULL, run, lab);
    monitor->running = errno == 0;
    return monitor->running || fail_errno(error, "cannot start the lab's witness");
}

void lab_monitor_join(struct lab *lab)
{
    if (lab->monitor.running)
        pthread_join(lab->monitor.thread, NULL);
    lab->monitor.running = false;
}
