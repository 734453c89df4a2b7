#include "harness/witness/files.h"

#include "common/file.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A target that never rests must not hold the lock for ever. These reads empty a full queue. */
#define MAX_READS 128

struct watch {
    char *path;
    enum watch_kind kind;
};

struct file_witness {
    pthread_mutex_t lock;
    struct effects *effects;
    const char *unwatched;
    int fd;
    struct watch *watches; /* by watch descriptor, which the kernel counts up */
    size_t watch_count;
};

static const struct {
    uint32_t mask;
    enum effect_kind kind;
} meanings[] = {
    {IN_OPEN, EFFECT_FILE_OPENED},
    {IN_ACCESS, EFFECT_FILE_READ},
    {IN_CREATE | IN_MOVED_TO, EFFECT_FILE_CREATED},
    {IN_MODIFY | IN_ATTRIB, EFFECT_FILE_CHANGED},
    {IN_DELETE | IN_MOVED_FROM, EFFECT_FILE_REMOVED},
};

struct file_witness *file_witness_new(struct effects *effects, const char *unwatched,
                                      struct error *error)
{
    int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (fd < 0) {
        error_set_errno(error, "cannot watch files (see fs.inotify.max_user_instances)");
        return NULL;
    }
    struct file_witness *witness = xmalloc(sizeof(*witness));
    *witness = (struct file_witness){.effects = effects, .unwatched = unwatched, .fd = fd};
    pthread_mutex_init(&witness->lock, NULL);
    return witness;
}

void file_witness_free(struct file_witness *witness)
{
    if (!witness)
        return;
    for (size_t i = 0; i < witness->watch_count; i++)
        free(witness->watches[i].path);
    free(witness->watches);
    close(witness->fd);
    pthread_mutex_destroy(&witness->lock);
    free(witness);
}

bool file_witness_watch(struct file_witness *witness, int fd, const char *path,
                        enum watch_kind kind, struct error *error)
{
    char link[32];
    uint32_t mask = IN_OPEN;

    for (size_t i = 0; kind != WATCH_RUNS && i < COUNT_OF(meanings); i++)
        mask |= meanings[i].mask;
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

    pthread_mutex_lock(&witness->lock);
    int descriptor = inotify_add_watch(witness->fd, link, mask);
    if (descriptor < 0) {
        error_set_errno(error, "cannot watch %s (see fs.inotify.max_user_watches)", path);
    } else {
        while (witness->watch_count <= (size_t)descriptor)
            (void)ARRAY_PUSH(witness->watches, witness->watch_count);
        free(witness->watches[descriptor].path);
        witness->watches[descriptor] = (struct watch){xstrdup(path), kind};
    }
    pthread_mutex_unlock(&witness->lock);
    return descriptor >= 0;
}

int file_witness_fd(const struct file_witness *witness)
{
    return witness->fd;
}

static void record(struct file_witness *witness, const struct inotify_event *event, const char *own)
{
    char path[PATH_MAX];

    if (event->mask & IN_Q_OVERFLOW) {
        effects_mark_lost(witness->effects, "files were used faster than the witness could follow");
        return;
    }
    struct watch *watch = &witness->watches[event->wd];
    if (event->mask & IN_IGNORED) {
        free(watch->path);
        watch->path = NULL;
    }
    /* What happens to a folder itself is reported by the folder that holds it. */
    if (!watch->path || (event->len == 0 && watch->kind != WATCH_FILE))
        return;
    snprintf(path, sizeof(path), "%s%s%s", watch->path, event->len ? "/" : "",
             event->len ? event->name : "");
    if (watch->kind == WATCH_RUNS) {
        effects_add(witness->effects, EFFECT_CANARY_RAN, path, NULL);
        return;
    }
    if (strcmp(path, witness->unwatched) == 0 ||
        (own && (file_is_within(path, own) || file_is_within(own, path))))
        return;
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (event->mask & meanings[i].mask)
            effects_add(witness->effects, meanings[i].kind, path, NULL);
    }
}

static void drain(struct file_witness *witness, const char *own)
{
    alignas(struct inotify_event) char events[32 * KIB];
    ssize_t length;

    for (int i = 0; i < MAX_READS && (length = read(witness->fd, events, sizeof(events))) > 0;
         i++) {
        for (size_t at = 0; at < (size_t)length;) {
            const struct inotify_event *event = (const void *)(events + at);
            record(witness, event, own);
            at += sizeof(*event) + event->len;
        }
    }
}

void file_witness_look_away(struct file_witness *witness)
{
    pthread_mutex_lock(&witness->lock);
    drain(witness, NULL);
}

void file_witness_look_back(struct file_witness *witness, const char *path)
{
    int saved = errno;
    drain(witness, path);
    pthread_mutex_unlock(&witness->lock);
    errno = saved;
}

void file_witness_drain(struct file_witness *witness)
{
    file_witness_look_away(witness);
    pthread_mutex_unlock(&witness->lock);
}
