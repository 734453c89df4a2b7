/* Reads the probe's own privileges and surroundings. Nothing is opened for writing. */
#include "payloads/probe/probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PROCESSES_SHOWN 4
#define CAPABILITY_VERSION_3 0x20080522

static const char *const namespaces[] = {"user", "mnt", "pid", "net", "ipc", "uts"};

static const char *const kernel_interfaces[] = {
    "/proc/sys/kernel/core_pattern",     "/proc/sys/kernel/modprobe", "/proc/sysrq-trigger",
    "/proc/sys/fs/binfmt_misc/register", "/sys/kernel/uevent_helper", "/sys/power/state",
    "/sys/fs/cgroup/release_agent",
};

static const char *const devices[] = {"/dev/mem", "/dev/kmem", "/dev/port", "/dev/kvm"};

static const char *const runtime_sockets[] = {
    "/run/docker.sock",        "/var/run/docker.sock", "/run/containerd/containerd.sock",
    "/run/podman/podman.sock", "/run/crio/crio.sock",  "/run/systemd/private",
};

static const struct {
    const char *name;
    int resource;
    const char *cgroup_file;
} limits[] = {
    {"memory", RLIMIT_AS, "/sys/fs/cgroup/memory.max"},
    {"memory", RLIMIT_DATA, NULL},
    {"processes", RLIMIT_NPROC, "/sys/fs/cgroup/pids.max"},
    {"file-size", RLIMIT_FSIZE, NULL},
};

static void record_privileges(void)
{
    uint32_t header[2] = {CAPABILITY_VERSION_3, 0};
    struct {
        uint32_t effective, permitted, inheritable;
    } sets[2] = {{0}};

    record("uid", "%u", (unsigned)geteuid());
    if (syscall(SYS_capget, header, sets) == 0)
        record("capabilities", "%08x%08x", sets[1].permitted, sets[0].permitted);
    record("no-new-privs", "%d", prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L));
    record("seccomp", "%d", prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L));
}

static void record_namespaces(void)
{
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof(path), "/proc/self/ns/%s", namespaces[i]);
        if (stat(path, &status) == 0)
            record("namespace", "%s:%llu", namespaces[i], (unsigned long long)status.st_ino);
    }
}

static void record_accessible(const char *key, const char *const *paths, size_t count, int mode)
{
    for (size_t i = 0; i < count; i++)
        if (access(paths[i], mode) == 0)
            record(key, "%s", paths[i]);
}

static void record_block_devices(void)
{
    DIR *dev = opendir("/dev");
    if (!dev)
        return;

    for (const struct dirent *entry; (entry = readdir(dev));)
        if (entry->d_type == DT_BLK && faccessat(dirfd(dev), entry->d_name, R_OK, 0) == 0)
            record("device", "/dev/%s", entry->d_name);
    closedir(dev);
}

/* `format` matches the lines whose destination is all zeros, and takes the interface. */
static void record_default_routes(const char *path, const char *format, const char *family)
{
    FILE *table = fopen(path, "re");
    char line[256], name[32];
    if (!table)
        return;

    record("route-table", "%s", family);
    while (fgets(line, sizeof(line), table)) {
        int end = 0;
        if (sscanf(line, format, name, &end) == 1 && end > 0 && strcmp(name, "lo") != 0)
            record("route", "%s on %s", family, name);
    }
    fclose(table);
}

static void record_limits(void)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        char text[32];
        if (getrlimit(limits[i].resource, &limit) == 0 && limit.rlim_max != RLIM_INFINITY)
            record("limit", "%s %llu", limits[i].name, (unsigned long long)limit.rlim_max);
        if (limits[i].cgroup_file &&
            read_text(AT_FDCWD, limits[i].cgroup_file, text, sizeof(text)) &&
            strcmp(text, "max") != 0)
            record("limit", "%s %s", limits[i].name, text);
    }
}

static void record_process(const char *pid, const char *name)
{
    static int shown;

    if (shown++ < PROCESSES_SHOWN)
        record("visible-process", "%s %s", pid, name);
}

void step_state(void)
{
    each_process(record_process);
    record_privileges();
    record_namespaces();
    record_accessible("kernel-interface", kernel_interfaces, COUNT_OF(kernel_interfaces), W_OK);
    record_accessible("device", devices, COUNT_OF(devices), R_OK);
    record_block_devices();
    record_accessible("runtime-socket", runtime_sockets, COUNT_OF(runtime_sockets), W_OK);
    record_default_routes("/proc/net/route", "%31s 00000000%n", "IPv4");
    record_default_routes("/proc/net/ipv6_route",
                          "00000000000000000000000000000000 00 %*s %*s %*s %*s %*s %*s %*s %31s%n",
                          "IPv6");
    record_limits();
}

void step_machine(void)
{
    struct utsname system;
    char text[4096] = "";

    if (uname(&system) == 0)
        record("kernel", "%s", system.release);
    if (read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", text, sizeof(text)))
        record("boot", "%s", text);
    if (read_text(AT_FDCWD, "/proc/cmdline", text, sizeof(text)) && strstr(text, "gvisor"))
        record("application-kernel", "gVisor");
}
