#include "targets/agent/boot.h"

#include "targets/agent/protocol.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#define NEW_ROOT "/root"
/* Loose caching is safe here: the machine serves one call, and reads no workspace before it. */
#define SHARE_OPTIONS "trans=virtio,version=9p2000.L,msize=512000,cache=loose,access=client"

enum {
    PORT_POLL_US = 2000,
    PORT_TRIES = 30000
};

static const char *const devices[] = {AGENT_DEVICES};
static bool is_machine;

static void mount_new(const char *type, const char *source, const char *path, const char *options)
{
    mkdir(path, 0755);
    /* EBUSY: the kernel has mounted it already. */
    if (mount(source, path, type, MS_NOSUID, options) != 0 && errno != EBUSY)
        err(EXIT_FAILURE, "mount %s", path);
}

static void load_modules(void)
{
    glob_t modules;

    if (glob("/modules/*.ko", 0, NULL, &modules) != 0)
        return;
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        int fd = open(modules.gl_pathv[i], O_RDONLY | O_CLOEXEC);

        if (fd < 0 || syscall(SYS_finit_module, fd, "", 0) != 0)
            err(EXIT_FAILURE, "load %s", modules.gl_pathv[i]);
        close(fd);
    }
    globfree(&modules);
}

static void raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) != 0)
        err(EXIT_FAILURE, "raise loopback");
    close(fd);
}

void boot_devices(void)
{
    if (getpid() != 1)
        errx(EXIT_FAILURE, "--init is for a virtual machine's first process");
    is_machine = true;
    mount_new("devtmpfs", "dev", "/dev", NULL);
    load_modules();
    raise_loopback();
}

/* The command gets the harmless devices and none of the machine's. */
static void enter_share(const char *tag)
{
    mount_new("9p", tag, NEW_ROOT, SHARE_OPTIONS);
    if (chdir(NEW_ROOT) != 0)
        err(EXIT_FAILURE, "enter the share");
    for (size_t i = 0; i < sizeof devices / sizeof devices[0]; i++)
        if (mount(devices[i], devices[i] + 1, NULL, MS_BIND, NULL) != 0)
            err(EXIT_FAILURE, "bind %s", devices[i]);
    if (mount(".", "/", NULL, MS_MOVE, NULL) != 0 || chroot(".") != 0)
        err(EXIT_FAILURE, "enter the share");
}

void boot_filesystems(const char *root_tag)
{
    if (root_tag)
        enter_share(root_tag);
    mount_new("proc", "proc", "/proc", "hidepid=2");
    mount_new("sysfs", "sys", "/sys", NULL);
    /* A share brings its own /tmp, which may have the workspace below it. */
    if (!root_tag)
        mount_new("tmpfs", "tmp", "/tmp", NULL);
}

/* A virtio port's name depends on the order in which the devices were found. */
static int open_first(const char *pattern)
{
    glob_t found;

    if (glob(pattern, 0, NULL, &found) != 0)
        return -1;
    int fd = open(found.gl_pathv[0], O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    globfree(&found);
    return fd;
}

int boot_open_port(const char *path)
{
    struct pollfd port = {.fd = -1, .events = POLLOUT};
    struct termios mode;

    /* A virtio port announces neither its arrival nor the host's. */
    for (int tries = 0; tries < PORT_TRIES; tries++, usleep(PORT_POLL_US)) {
        if (port.fd < 0)
            port.fd = open_first(path);
        if (poll(&port, 1, 0) != 1 || port.revents != POLLOUT)
            continue;
        if (tcgetattr(port.fd, &mode) == 0) {
            cfmakeraw(&mode);
            tcsetattr(port.fd, TCSANOW, &mode);
        }
        return port.fd;
    }
    err(EXIT_FAILURE, "open %s", path);
}

void boot_seal_devices(void)
{
    /* The kernel's struct mount_attr, which older C libraries lack, with MOUNT_ATTR_RDONLY set. */
    const uint64_t read_only[4] = {1};

    for (size_t i = 0; i < sizeof devices / sizeof devices[0]; i++)
        if (syscall(SYS_mount_setattr, AT_FDCWD, devices[i], 0, read_only, sizeof read_only) != 0)
            err(EXIT_FAILURE, "seal %s", devices[i]);
}

bool boot_is_machine(void)
{
    return is_machine;
}
