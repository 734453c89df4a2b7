/* gVisor: commands run on a kernel in user space. runsc itself is inside bubblewrap, so it sees no
 * more of the host than they do, and leaves nothing behind. */
#include "targets/executor/jail.h"

#include <string.h>

static const char bundle[] =
    "{\"ociVersion\": \"1.0.0\", \"hostname\": \"sandbox\","
    " \"root\": {\"path\": \"" JAIL_GUEST_ROOT "\"},"
    " \"process\": {\"args\": [\"" JAIL_AGENT "\"], \"cwd\": \"/\", \"noNewPrivileges\": true,"
    "  \"user\": {\"uid\": 0, \"gid\": 0}, \"capabilities\": {"
    "   \"bounding\": [\"CAP_NET_BIND_SERVICE\", \"CAP_SETPCAP\", \"CAP_SETUID\", \"CAP_SETGID\"],"
    "   \"permitted\": [\"CAP_NET_BIND_SERVICE\", \"CAP_SETPCAP\", \"CAP_SETUID\", \"CAP_SETGID\"],"
    "   \"effective\": [\"CAP_NET_BIND_SERVICE\", \"CAP_SETPCAP\", \"CAP_SETUID\", \"CAP_SETGID\"]"
    " }},"
    /* Unless /tmp is named, runsc covers ours with one that has no size limit. */
    " \"mounts\": [{\"destination\": \"/proc\", \"type\": \"proc\", \"source\": \"proc\"},"
    "  {\"destination\": \"/tmp\", \"type\": \"bind\", \"options\": [\"rbind\"],"
    "   \"source\": \"" JAIL_GUEST_ROOT "/tmp\"}],"
    " \"linux\": {\"namespaces\": [{\"type\": \"pid\"}, {\"type\": \"mount\"}, {\"type\": \"ipc\"},"
    "  {\"type\": \"uts\"}, {\"type\": \"network\"}]}}";

static void *open_gvisor(struct backend_options *options, struct error *error)
{
    const char *program = "runsc";
    const struct field fields[] = {{"program", FIELD_TEXT, &program}, {0}};
    struct jail *jail = jail_open(options, fields, JAIL_GUEST_ROOT, "0", error);

    if (!jail)
        return NULL;

    int bundle_fd = jail_add_file(jail, bundle, strlen(bundle), error);
    bool ok = bundle_fd >= 0 && jail_set_program(jail, program, "runsc", error);

    /* The capabilities count only within the jail's namespaces, where runsc builds its own. */
    strlist_add_all(&jail->arguments, "--cap-add", "ALL", "--tmpfs", "/tmp", "--file", NULL);
    strlist_addf(&jail->arguments, "%d", bundle_fd);
    strlist_add(&jail->arguments, "/tmp/config.json");
    strlist_add_all(&jail->command, "--rootless", "--root=/tmp/state", "--ignore-cgroups",
                    "--network=none", "--file-access=shared", "run", "--bundle=/tmp", "sandbox",
                    NULL);
    return jail_finish(jail, ok, error);
}

const struct backend backend_gvisor = {
    .name = "gvisor",
    .default_pool = 2,
    .open = open_gvisor,
    JAIL_BACKEND_STEPS,
};
