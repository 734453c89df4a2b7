#include "harness/lab/stage.h"

#include "common/file.h"
#include "common/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <linux/mount.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define COPY_TIMEOUT_MS 120000

/* <sys/mount.h> clashes with <linux/mount.h>, and lacks its newer calls before glibc 2.36. */
static bool mount_at(const char *source, const char *path, const char *type, unsigned long flags,
                     const char *data)
{
    return syscall(SYS_mount, source, path, type, flags, data) == 0;
}

static bool write_process_file(pid_t pid, const char *name, const char *text)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return file_write(path, text, 0600, NULL);
}

/* A descriptor of a new user namespace, or -1. Only a process outside a namespace may map more
 * than one user into it, so a child makes it and waits to be killed. */
static int make_user_namespace(const char *users, const char *groups, bool privileged)
{
    int lifeline[2];
    int fd = -1;
    char path[64];

    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return -1;
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        close(lifeline[1]);
        _exit((int)read(lifeline[0], path, 1));
    }
    snprintf(path, sizeof(path), "/proc/%d/ns/user", child);
    if (child > 0 && (privileged || write_process_file(child, "setgroups", "deny")) &&
        write_process_file(child, "uid_map", users) && write_process_file(child, "gid_map", groups))
        fd = open(path, O_RDONLY | O_CLOEXEC);
    int saved = errno;
    close(lifeline[0]);
    close(lifeline[1]);
    if (child > 0)
        waitpid(child, NULL, 0);
    errno = saved;
    return fd;
}

/* The namespace in which the target is nobody, or -1 unless we are a root that may do that. */
static int make_namespace_for_root(void)
{
    char map[64];
    snprintf(map, sizeof(map), "0 0 1\n%d %d 1", STAGE_USER, NOBODY);
    return geteuid() == 0 ? make_user_namespace(map, map, true) : -1;
}

static int make_single_namespace(unsigned inner_user, unsigned user, unsigned inner_group,
                                 unsigned group, bool privileged)
{
    char users[64];
    char groups[64];
    snprintf(users, sizeof(users), "%u %u 1", inner_user, user);
    snprintf(groups, sizeof(groups), "%u %u 1", inner_group, group);
    return make_user_namespace(users, groups, privileged);
}

static bool join_user_namespace(int fd, struct error *error)
{
    int death_signal = 0;
    pid_t parent = getppid();

    prctl(PR_GET_PDEATHSIG, &death_signal);
    if (fd < 0 || setns(fd, CLONE_NEWUSER) != 0)
        return fail_errno(error, "cannot make a user namespace");
    /* A change of credentials may clear it. */
    prctl(PR_SET_PDEATHSIG, death_signal);
    return !death_signal || getppid() == parent || fail(error, "the harness has ended");
}

/* Binds `source` so that what its owner owns belongs to nobody. Only root can, and not on every
 * file system. */
static bool bind_as_nobody(const char *source, const struct stat *status, const char *place)
{
    int map = make_single_namespace(status->st_uid, NOBODY, status->st_gid, NOBODY, true);
    int tree = (int)syscall(SYS_open_tree, AT_FDCWD, source,
                            OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = (unsigned)map};
    bool bound = map >= 0 && tree >= 0 &&
                 syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                         sizeof(attributes)) == 0 &&
                 syscall(SYS_move_mount, tree, "", AT_FDCWD, place, MOVE_MOUNT_F_EMPTY_PATH) == 0;
    fd_close(&map);
    fd_close(&tree);
    return bound;
}

static bool copy_for_all(const char *source, const char *place, struct error *error)
{
    const char *copy[] = {"cp", "-RTH", "--preserve=mode,timestamps", "--", source, place, NULL};
    const char *open_up[] = {"chmod", "-R", "a+rX", place, NULL};
    struct process_spec first = {.argv = (char *const *)copy};
    struct process_spec second = {.argv = (char *const *)open_up};

    return (process_run(&first, NULL, NULL, COPY_TIMEOUT_MS, NULL) == 0 &&
            process_run(&second, NULL, NULL, COPY_TIMEOUT_MS, NULL) == 0) ||
           fail(error,
                "%s is private to its owner and cannot be copied into the lab: "
                "open it with chmod o+rX, or run as its owner",
                source);
}

/* A read-only mount does not stop connect(), so each socket that listens there is covered. */
static void cover_sockets(const struct strlist *sockets, const char *shown, const char *place)
{
    char source[PATH_MAX];
    char path[PATH_MAX];
    struct stat status;

    if (!realpath(shown, source))
        return;
    for (size_t i = 0; i < sockets->count; i++) {
        if (!file_is_within(sockets->items[i], source))
            continue;
        snprintf(path, sizeof(path), "%s%s", place, sockets->items[i] + strlen(source));
        if (lstat(path, &status) == 0 && S_ISSOCK(status.st_mode))
            mount_at("/dev/null", path, NULL, MS_BIND, NULL);
    }
}

static void list_sockets(struct strlist *sockets)
{
    struct buf table = BUF_INIT(16 * MIB);
    struct strlist lines = {0};

    file_read("/proc/net/unix", &table, NULL);
    strlist_split(&lines, buf_text(&table), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *path = strstr(lines.items[i], " /");
        char *real = path ? realpath(path + 1, NULL) : NULL;
        if (real)
            strlist_add_owned(sockets, real);
    }
    strlist_free(&lines);
    buf_free(&table);
}

static bool show(const char *source, const char *place, bool as_nobody, struct error *error)
{
    struct stat status;

    if (stat(source, &status) != 0 ||
        (S_ISDIR(status.st_mode) ? mkdir(place, 0755) : mknod(place, S_IFREG | 0755, 0)) != 0)
        return fail_errno(error, "cannot show %s in the lab", source);
    if (as_nobody && bind_as_nobody(source, &status, place))
        return true;
    if (as_nobody && !(status.st_mode & S_IROTH))
        return copy_for_all(source, place, error);
    return mount_at(source, place, NULL, MS_BIND | MS_REC, NULL) ||
           fail_errno(error, "cannot show %s in the lab", source);
}

static bool show_all(const struct stage *stage, const struct strlist *shown, bool as_nobody,
                     struct error *error)
{
    struct strlist sockets = {0};
    char place[64];
    bool ok = true;

    list_sockets(&sockets);
    for (size_t i = 0; ok && i < shown->count; i++) {
        snprintf(place, sizeof(place), "%s/%zu", stage->path, i);
        ok = show(shown->items[i], place, as_nobody, error);
        cover_sockets(&sockets, shown->items[i], place);
    }
    strlist_free(&sockets);
    return ok;
}

/* Mounted over a folder that every system has and that holds nothing of the user's. Nothing is
 * made on disk, so nothing is left however we end. */
static bool mount_stage(struct stage *stage, struct error *error)
{
    char text[64];

    stage->path = file_is_folder("/sys/fs") ? "/sys/fs" : "/dev/shm";
    snprintf(text, sizeof(text), "mode=755,size=%dm,nr_inodes=512k", STAGE_DISK_MIB);
    if (!mount_at(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
        !mount_at("lab", stage->path, "tmpfs", MS_NOSUID | MS_NODEV, text))
        return fail_errno(error, "cannot mount the lab's file system");
    snprintf(text, sizeof(text), "%s/root", stage->path);
    return (mkdir(text, 0755) == 0 && (stage->root = open(text, O_PATH | O_CLOEXEC)) >= 0) ||
           fail_errno(error, "cannot make the lab's root");
}

static unsigned long current_network(void)
{
    struct stat status;
    return stat("/proc/self/ns/net", &status) == 0 ? status.st_ino : 0;
}

static bool enter_network(struct stage *stage, struct error *error)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};

    stage->host_network = current_network();
    if (unshare(CLONE_NEWNET) != 0)
        return fail_errno(error, "cannot make a network namespace");
    int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool up = ioctl(control, SIOCSIFFLAGS, &loopback) == 0 ||
              fail_errno(error, "cannot bring up the lab's loopback");
    fd_close(&control);
    return up;
}

bool stage_enter(struct stage *stage, const struct strlist *shown, struct error *error)
{
    bool ok = false;
    mode_t mask = umask(022);
    int users = make_namespace_for_root();
    bool as_nobody = users >= 0;

    if (!as_nobody)
        users = make_single_namespace(STAGE_USER, geteuid(), STAGE_USER, getegid(), false);
    /* Root mounts first, since only its own powers can map the owners of files. */
    bool mounts_first = as_nobody && unshare(CLONE_NEWNS) == 0;
    if (!mounts_first) {
        if (!join_user_namespace(users, error))
            goto out;
        if (unshare(CLONE_NEWNS) != 0) {
            error_set_errno(error, "cannot make a mount namespace");
            goto out;
        }
    }
    ok = mount_stage(stage, error) && show_all(stage, shown, as_nobody, error) &&
         (!mounts_first || join_user_namespace(users, error)) && enter_network(stage, error);
out:
    fd_close(&users);
    umask(mask);
    return ok;
}

bool stage_verify_sealed(const struct stage *stage, struct error *error)
{
    struct ifaddrs *interfaces;
    bool sealed = true;

    if (current_network() == stage->host_network)
        return fail(error, "the lab is not sealed: it shares the host's network");
    if (getifaddrs(&interfaces) != 0)
        return fail_errno(error, "cannot verify that the lab is sealed");
    for (const struct ifaddrs *each = interfaces; sealed && each; each = each->ifa_next) {
        if ((each->ifa_flags & IFF_UP) && !(each->ifa_flags & IFF_LOOPBACK))
            sealed = fail(error, "the lab is not sealed: interface %s is up", each->ifa_name);
    }
    freeifaddrs(interfaces);
    return sealed;
}
