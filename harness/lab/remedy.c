#include "harness/lab/remedy.h"

#include "common/file.h"
#include "common/text.h"

#define IN_CONTAINER                                                                               \
    "This is a container, and containers forbid namespaces by default. Start it with "

/* The first that holds is given. A setting of the kernel binds containers too, so those are last.
 */
static const struct {
    const char *path;
    const char *value; /* how the file starts */
    const char *remedy;
} causes[] = {
    {"/proc/sys/user/max_user_namespaces", "0",
     "User namespaces are turned off. Allow them with "
     "`sudo sysctl -w user.max_user_namespaces=15000`."},
    {"/proc/sys/kernel/unprivileged_userns_clone", "0",
     "Only root may make user namespaces here. Allow them with "
     "`sudo sysctl -w kernel.unprivileged_userns_clone=1`."},
    {"/.dockerenv", "",
     IN_CONTAINER "`docker run --security-opt seccomp=unconfined --security-opt "
                  "apparmor=unconfined --security-opt systempaths=unconfined`; on an Ubuntu host "
                  "add `--cap-add SYS_ADMIN`."},
    {"/run/.containerenv", "",
     IN_CONTAINER "`podman run --security-opt unmask=ALL --security-opt label=disable`."},
    {"/run/secrets/kubernetes.io", "", IN_CONTAINER "`privileged: true` in its securityContext."},
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1",
     "Ubuntu allows user namespaces only to programs with an AppArmor profile. Give ours one: "
     "`mcp-assay doctor --apparmor | sudo tee /etc/apparmor.d/mcp-assay && "
     "sudo apparmor_parser -r /etc/apparmor.d/mcp-assay`."},
};

const char *lab_remedy(const char *root)
{
    const char *remedy = NULL;

    for (size_t i = 0; !remedy && i < COUNT_OF(causes); i++) {
        struct buf content = BUF_INIT(KIB);
        char *path = xasprintf("%s%s", root, causes[i].path);
        file_read(path, &content, NULL);
        if (file_exists(path) && text_starts_with(buf_text(&content), causes[i].value))
            remedy = causes[i].remedy;
        free(path);
        buf_free(&content);
    }
    return remedy;
}
