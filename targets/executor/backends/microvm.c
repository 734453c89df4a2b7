/* A QEMU microVM with no network device. Its root is the jail's view of the host, shared over 9p,
 * and QEMU itself is inside bubblewrap, so it can serve no more than that. */
#include "common/clock.h"
#include "common/file.h"
#include "common/guest_image.h"
#include "targets/executor/image.h"
#include "targets/executor/jail.h"

#include <string.h>
#include <unistd.h>

#define KVM_DEVICE "/dev/kvm"
#define KERNEL_ARGUMENTS                                                                           \
    "console=ttyS0 loglevel=1 panic=-1 reboot=t pci=off no_timer_check cryptomgr.notests "         \
    "tsc=reliable random.trust_cpu=on"
#define AGENT_ARGUMENTS "--init --root root --serial /dev/vport?p1"

enum {
    KERNEL_MEMORY_MIB = 160,
    CALIBRATION_MS = 50
};

/* Some hosts have the device but no hardware behind it; a guest then never starts. */
static bool kvm_is_usable(void)
{
    struct buf cpus = BUF_INIT(16 * MIB);
    bool usable = access(KVM_DEVICE, R_OK | W_OK) == 0 && file_read("/proc/cpuinfo", &cpus, NULL) &&
                  (strstr(buf_text(&cpus), " vmx") || strstr(buf_text(&cpus), " svm"));

    buf_free(&cpus);
    return usable;
}

/* An emulated guest reads the host's cycle counter. Told nothing, its kernel times that against an
 * emulated timer, which fails on a busy host and then hangs the boot. */
static uint64_t cycles_per_millisecond(void)
{
#ifdef __x86_64__
    int64_t started = clock_us();
    uint64_t first = __builtin_ia32_rdtsc();

    clock_sleep_ms(CALIBRATION_MS);
    return (__builtin_ia32_rdtsc() - first) * 1000 / (uint64_t)(clock_us() - started);
#else
    return 1000000; /* on other hosts QEMU counts nanoseconds */
#endif
}

static bool add_image(struct jail *jail, const char *folder, struct error *error)
{
    struct image image;
    bool ok = image_load(&image, folder, jail->agent, error);
    int kernel = ok ? jail_add_file(jail, image.kernel.data, image.kernel.length, error) : -1;
    int initrd = ok ? jail_add_file(jail, image.initrd.data, image.initrd.length, error) : -1;

    image_free(&image);
    strlist_add(&jail->command, "-kernel");
    strlist_addf(&jail->command, "/proc/self/fd/%d", kernel);
    strlist_add(&jail->command, "-initrd");
    strlist_addf(&jail->command, "/proc/self/fd/%d", initrd);
    return kernel >= 0 && initrd >= 0;
}

static void add_machine(struct jail *jail, bool kvm)
{
    struct strlist *command = &jail->command;

    /* QEMU's 9p must read a folder to pass through it. The capability reaches only our own user's
     * files, and the guest's kernel still checks their modes. */
    strlist_add_all(&jail->arguments, "--cap-add", "CAP_DAC_READ_SEARCH", NULL);
    if (kvm)
        strlist_add_all(&jail->arguments, "--dev-bind", KVM_DEVICE, KVM_DEVICE, NULL);
    strlist_add_all(command, "-machine", "microvm,pit=on,pic=off,rtc=on", "-accel",
                    kvm ? "kvm" : "tcg", "-cpu", kvm ? "host" : "max,la57=off", "-m", NULL);
    strlist_addf(command, "%zu",
                 (size_t)jail->options->limits.memory_bytes / MIB + KERNEL_MEMORY_MIB);
    strlist_add_all(command, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
                    "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny", NULL);
    strlist_add_all(command, "-serial", "file:/dev/stderr", "-append", NULL);
    strlist_addf(command, KERNEL_ARGUMENTS " tsc_early_khz=%llu -- " AGENT_ARGUMENTS,
                 kvm ? 0ULL : cycles_per_millisecond());
    strlist_add_all(command, "-chardev", "socket,id=agent,fd=0", "-device",
                    "virtio-serial-device,max_ports=2", "-device", "virtserialport,chardev=agent",
                    NULL);
    strlist_add_all(command, "-fsdev",
                    "local,id=root,path=" JAIL_GUEST_ROOT ",security_model=none,multidevs=remap",
                    "-device", "virtio-9p-device,fsdev=root,mount_tag=root", NULL);
}

static void *open_microvm(struct backend_options *options, struct error *error)
{
    const char *program = "qemu-system-x86_64";
    const char *image = NULL;
    bool emulate = false;
    const struct field fields[] = {{"program", FIELD_TEXT, &program},
                                   {"image", FIELD_TEXT, &image},
                                   {"emulate", FIELD_BOOLEAN, &emulate},
                                   {0}};
    struct jail *jail = jail_open(options, fields, JAIL_GUEST_ROOT, "1000", error);

    if (!jail)
        return NULL;

    char *folder = guest_image_find(image, error);
    bool ok = folder && jail_set_program(jail, program, "qemu-system-x86", error) &&
              add_image(jail, folder, error);

    free(folder);
    add_machine(jail, !emulate && kvm_is_usable());
    return jail_finish(jail, ok, error);
}

const struct backend backend_microvm = {
    .name = "microvm",
    .default_pool = 2,
    .open = open_microvm,
    JAIL_BACKEND_STEPS,
};
