#include "targets/executor/isolation.h"

#include "targets/agent/protocol.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

void isolation_network(struct strlist *arguments)
{
    strlist_add(arguments, "--unshare-net");
}

void isolation_processes(struct strlist *arguments)
{
    strlist_add(arguments, "--unshare-pid");
}

void isolation_lifetime(struct strlist *arguments)
{
    strlist_add_all(arguments, "--as-pid-1", "--die-with-parent", NULL);
}

/* Where /usr is merged, /bin and its like are symlinks, and those cost no mount. */
static void show(struct strlist *arguments, const char *root, const char *path)
{
    char target[PATH_MAX] = "";

    if (readlink(path, target, sizeof(target) - 1) > 0)
        strlist_add_all(arguments, "--symlink", target, NULL);
    else if (access(path, F_OK) == 0)
        strlist_add_all(arguments, "--ro-bind", path, NULL);
    else
        return;
    strlist_addf(arguments, "%s%s", root, path);
}

void isolation_system(struct strlist *arguments, const char *root)
{
    static const char *const shown[] = {"/usr", "/bin",   "/sbin",
                                        "/lib", "/lib64", "/etc/alternatives"};
    static const char *const written_by_agent[] = {"hosts", "passwd"};

    for (size_t i = 0; i < COUNT_OF(shown); i++)
        show(arguments, root, shown[i]);
    for (size_t i = 0; i < COUNT_OF(written_by_agent); i++) {
        strlist_add(arguments, "--symlink");
        strlist_addf(arguments, AGENT_FILES "/%s", written_by_agent[i]);
        strlist_addf(arguments, "%s/etc/%s", root, written_by_agent[i]);
    }
}

void isolation_scratch(struct strlist *arguments, const char *root, int64_t bytes)
{
    strlist_add_all(arguments, "--perms", "1777", "--size", NULL);
    strlist_addf(arguments, "%lld", (long long)bytes);
    strlist_add(arguments, "--tmpfs");
    strlist_addf(arguments, "%s/tmp", root);
}

/* The sandbox's PID 1 is in the group, and the kernel kills all the others with it. */
void isolation_kill(pid_t group)
{
    kill(-group, SIGKILL);
}
