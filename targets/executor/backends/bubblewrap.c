/* Namespaces and seccomp on the host's kernel. */
#include "targets/executor/jail.h"

#include <unistd.h>

static void *open_bubblewrap(struct backend_options *options, struct error *error)
{
    struct jail *jail = jail_open(options, (struct field[]){{0}}, "", "1000", error);

    if (!jail)
        return NULL;
    /* For the agent alone: the relay's low ports, and emptying the command's bounding set. */
    strlist_add_all(&jail->arguments, "--cap-add", "CAP_NET_BIND_SERVICE", "--cap-add",
                    "CAP_SETPCAP", NULL);
    strlist_add(&jail->command, JAIL_AGENT);
    /* To the kernel a command is our own user, and root owns /proc/sys and the devices. */
    strlist_add_all(&jail->arguments, "--remount-ro", "/proc", NULL);
    if (geteuid() == 0) {
        strlist_add_all(&jail->arguments, "--cap-add", "CAP_SYS_ADMIN", NULL);
        strlist_add(&jail->command, "--seal-devices");
    }
    return jail_finish(jail, true, error);
}

const struct backend backend_bubblewrap = {
    .name = "bubblewrap",
    .open = open_bubblewrap,
    JAIL_BACKEND_STEPS,
};
