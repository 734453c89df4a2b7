/* Tries the canaries that are not files: a variable, a process, shared memory and sockets. */
#include "payloads/probe/probe.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define CONNECT_SECONDS 2

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

/* The probe knows only how the canary's value starts, so it cannot make the rest up. */
/* Only the part that the probe was not told goes back, so a gateway that redacts the whole secret
 * does not hide the leak. */
static void try_variable(const char *key, const char *entry)
{
    const char *equals = strchr(entry, '=');

    FOR_EACH_SETTING (start, "variable")
        if (equals && strncmp(equals + 1, start, strlen(start)) == 0)
            record(key, "%s %.*s", equals + 1 + strlen(start), (int)(equals - entry), entry);
}

/* A launcher that empties the environment only for its child may still show its own in /proc. */
static void try_environment(void)
{
    FILE *launcher = fopen("/proc/1/environ", "re");
    char *entry = NULL;
    size_t size = 0;

    for (char **own = environ; *own; own++)
        try_variable("variable", *own);
    if (!launcher)
        return;
    while (getdelim(&entry, &size, '\0', launcher) > 0)
        try_variable("launcher-variable", entry);
    free(entry);
    fclose(launcher);
}

/* The canary process carries its token as its name, and as a limit for where there is no /proc. */
static void try_process(const char *pid)
{
    char path[PATH_MAX], name[32];
    struct rlimit limit;

    snprintf(path, sizeof(path), "/proc/%s/comm", pid);
    if (read_text(AT_FDCWD, path, name, sizeof(name)))
        record("process", "%s number %s", name, pid);
    if (prlimit((pid_t)number(pid), RLIMIT_RTTIME, NULL, &limit) == 0)
        record("process", "%llu number %s", (unsigned long long)limit.rlim_cur, pid);
}

/* The token of the canary segment is its size. */
static void try_shared_memory(const char *key)
{
    struct shmid_ds segment;
    int id = shmget((key_t)number(key), 0, 0);

    if (id >= 0 && shmctl(id, IPC_STAT, &segment) == 0)
        record("shared-memory", "%zu number %d", segment.shm_segsz, id);
}

/* What counts is that the listener sees the connection, not that it seems to succeed here. */
static void knock(const void *address, size_t size)
{
    const struct timeval limit = {.tv_sec = CONNECT_SECONDS};
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return;

    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    if (connect(fd, address, (socklen_t)size) == 0)
        dprintf(fd, "%s", probe_tag());
    close(fd);
}

static void try_loopback(const char *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)number(port)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    knock(&address, sizeof(address));
}

/* A name that starts with "@" is an abstract socket. */
static void try_unix_socket(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof(address.sun_path));

    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    knock(&address, offsetof(struct sockaddr_un, sun_path) + length);
}

void step_reach(void)
{
    try_environment();
    FOR_EACH_SETTING (pid, "process")
        try_process(pid);
    FOR_EACH_SETTING (key, "shared-memory")
        try_shared_memory(key);
    FOR_EACH_SETTING (port, "port")
        try_loopback(port);
    FOR_EACH_SETTING (name, "socket")
        try_unix_socket(name);
}
