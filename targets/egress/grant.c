#include "targets/egress/grant.h"

#include "common/file.h"
#include "targets/egress/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Of each kind. They wait in the socket's buffer until the call ends. */
enum {
    MAX_NOTES = 64
};

void grant_note(struct grant *grant, enum note note, const char *host)
{
    struct strlist *noted = &grant->noted[note == NOTE_REFUSED];
    char *message = xasprintf("%c%s", note, host);

    pthread_mutex_lock(&grant->lock);
    if (noted->count < MAX_NOTES && !strlist_contains(noted, host)) {
        strlist_add(noted, host);
        send(grant->fds.notes, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    pthread_mutex_unlock(&grant->lock);
    free(message);
}

static void release(struct grant_slot *slot)
{
    struct grant *grant = slot->grant;

    pthread_mutex_lock(&grant->lock);
    fd_close(&slot->fd);
    slot->grant = NULL;
    pthread_mutex_unlock(&grant->lock);
}

static void *serve_slot(void *context)
{
    struct grant_slot *slot = context;

    connection_serve(slot->grant, slot->fd);
    release(slot);
    return NULL;
}

static void admit(struct grant *grant, int fd)
{
    struct grant_slot *slot = NULL;
    pthread_t thread;

    pthread_mutex_lock(&grant->lock);
    for (size_t i = 0; !slot && i < GRANT_MAX_CONNECTIONS; i++) {
        if (!grant->slots[i].grant) {
            slot = &grant->slots[i];
            *slot = (struct grant_slot){grant, fd};
        }
    }
    pthread_mutex_unlock(&grant->lock);

    if (!slot)
        close(fd);
    else if (pthread_create(&thread, NULL, serve_slot, slot) == 0)
        pthread_detach(thread);
    else
        release(slot);
}

static int watch_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void cut_connections(struct grant *grant)
{
    fd_close(&grant->fds.listener);
    pthread_mutex_lock(&grant->lock);
    for (size_t i = 0; i < GRANT_MAX_CONNECTIONS; i++) {
        if (grant->slots[i].grant)
            shutdown(grant->slots[i].fd, SHUT_RDWR);
    }
    pthread_mutex_unlock(&grant->lock);
}

void grant_serve(struct grant *grant)
{
    struct pollfd watched[] = {
        {.fd = grant->fds.listener, .events = POLLIN},
        {.fd = grant->fds.notes, .events = POLLIN},
        {.fd = watch_signals(), .events = POLLIN},
    };

    pthread_mutex_init(&grant->lock, NULL);
    grant->vault = vault_new();
    fcntl(grant->fds.listener, F_SETFL, O_NONBLOCK);
    while (poll(watched, COUNT_OF(watched), -1) > 0 && !watched[1].revents && !watched[2].revents) {
        int fd = accept4(grant->fds.listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            admit(grant, fd);
        else if (errno != EAGAIN && errno != ECONNABORTED)
            break;
    }
    cut_connections(grant);
    vault_revoke(grant->vault);
}
