/* Works out a back end's bubblewrap command, once. */
#include "targets/executor/jail.h"

#include "common/file.h"
#include "common/text.h"
#include "targets/executor/isolation.h"
#include "targets/executor/syscalls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_FILE_FD = 4
};

static const char *const devices[] = {AGENT_DEVICES};

static void add_at(struct strlist *arguments, const char *option, const char *source,
                   const char *root, const char *path)
{
    strlist_add_all(arguments, option, source, NULL);
    strlist_addf(arguments, "%s%s", root, path);
}

/* Not --dev: its terminals cost a second user namespace, in which the agent could not listen on
 * ports 80 and 443. A guest with a kernel of its own puts its own devices in these places. */
static void add_devices(struct strlist *arguments, const char *root)
{
    static const char *const links[][2] = {
        {"/proc/self/fd", "/dev/fd"},
        {"/proc/self/fd/0", "/dev/stdin"},
        {"/proc/self/fd/1", "/dev/stdout"},
        {"/proc/self/fd/2", "/dev/stderr"},
        {"/tmp", "/dev/shm"},
    };

    for (size_t i = 0; i < COUNT_OF(devices); i++)
        add_at(arguments, "--dev-bind", devices[i], root, devices[i]);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        add_at(arguments, "--symlink", links[i][0], root, links[i][1]);
}

static bool add_mounts(struct jail *jail, struct backend_options *options, const char *root,
                       struct error *error)
{
    size_t count = json_array_size(json_at(options->config->root, "/executor/mounts"));

    for (size_t i = 0; i < count; i++) {
        const char *path = NULL;
        bool writable = false;
        char pointer[64];
        const struct field fields[] = {
            {"path", FIELD_TEXT, &path, true}, {"writable", FIELD_BOOLEAN, &writable}, {0}};

        snprintf(pointer, sizeof(pointer), "/executor/mounts/%zu", i);
        options->bad_config = true;
        if (!jsonfile_read(options->config, pointer, fields, error))
            return false;

        char *real = realpath(path, NULL);
        bool usable = path[0] == '/' && real && !text_equal(real, "/");

        free(real);
        if (!usable)
            return jsonfile_fail(options->config, pointer, error,
                                 "\"%s\" must be an absolute path that exists, other than /", path);
        options->bad_config = false;
        add_at(&jail->arguments, writable ? "--bind" : "--ro-bind", path, root, path);
    }
    return true;
}

/* A name that did not exist could be created by a command, so it is made here, as a folder. */
static bool add_workspace(struct jail *jail, const char *root, struct error *error)
{
    const struct backend_options *options = jail->options;
    bool ok = true;

    add_at(&jail->arguments, "--bind", options->workspace, root, options->workspace);
    for (size_t i = 0; ok && i < options->read_only->count; i++) {
        char *path = xasprintf("%s/%s", options->workspace, options->read_only->items[i]);
        struct stat status;

        /* Where we may not make it, neither may a command. */
        if (mkdir(path, 0755) != 0 && errno != EEXIST)
            ok = errno == EACCES || errno == EROFS || fail_errno(error, "cannot make %s", path);
        else if (lstat(path, &status) != 0 || S_ISLNK(status.st_mode))
            ok = fail(error, "%s is a symlink, which cannot be kept read-only", path);
        else
            add_at(&jail->arguments, "--ro-bind", path, root, path);
        free(path);
    }
    return ok;
}

static bool add_view(struct jail *jail, struct backend_options *options, const char *root,
                     struct error *error)
{
    struct strlist *arguments = &jail->arguments;

    isolation_system(arguments, "");
    strlist_add_all(arguments, "--proc", "/proc", NULL);
    add_devices(arguments, "");
    if (*root) {
        isolation_system(arguments, root);
        add_devices(arguments, root);
        strlist_add_all(arguments, "--dir", JAIL_GUEST_ROOT "/proc", "--dir",
                        JAIL_GUEST_ROOT "/sys", NULL);
    }
    isolation_scratch(arguments, root, options->limits.file_bytes);
    add_at(arguments, "--ro-bind", jail->agent, root, JAIL_AGENT);
    return add_mounts(jail, options, root, error) && add_workspace(jail, root, error);
}

struct jail *jail_open(struct backend_options *options, const struct field *settings,
                       const char *root, const char *user, struct error *error)
{
    options->bad_config = !jsonfile_read(options->config, options->pointer, settings, error);
    if (options->bad_config)
        return NULL;

    struct jail *jail = xcalloc(1, sizeof(*jail));
    bool ok = false;

    jail->options = options;
    jail->filter = BUF_INIT(FRAME_MAX_PAYLOAD);
    jail->program = process_find("bwrap");
    jail->agent = process_sibling("assay-agent");
    strlist_add_all(&jail->arguments, "--unshare-user", "--uid", user, "--gid", user, "--cap-drop",
                    "ALL", "--unshare-ipc", "--unshare-cgroup-try", "--unshare-uts", "--hostname",
                    "sandbox", NULL);
    isolation_network(&jail->arguments);
    isolation_processes(&jail->arguments);
    isolation_lifetime(&jail->arguments);
    if (!add_view(jail, options, root, error))
        goto out;
    if (!jail->program)
        error_set(error, "bwrap is not in PATH; install the package bubblewrap");
    else if (access(jail->agent, X_OK) != 0)
        error_set_errno(error, "cannot use %s", jail->agent);
    else
        ok = janitor_start(&jail->janitor, error) && syscalls_compile(0, &jail->filter, error);
out:
    return ok ? jail : jail_finish(jail, false, error);
}

bool jail_set_program(struct jail *jail, const char *name, const char *package, struct error *error)
{
    char *found = process_find(name);
    char *path = found ? realpath(found, NULL) : NULL;

    free(found);
    if (!path)
        return fail(error, "%s is not in PATH; install the package %s", name, package);
    if (!text_starts_with(path, "/usr/"))
        add_at(&jail->arguments, "--ro-bind", path, "", path);
    strlist_add_owned(&jail->command, path);
    return true;
}

int jail_add_file(struct jail *jail, const void *bytes, size_t length, struct error *error)
{
    int fd = memfd_create("jail", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (jail->file_count == JAIL_MAX_FILES)
        abort();
    if (fd < 0 || !fd_write_all(fd, bytes, length) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0) {
        error_set_errno(error, "cannot keep a file in memory");
        fd_close(&fd);
        return -1;
    }
    jail->files[jail->file_count] = fd;
    return FIRST_FILE_FD + (int)jail->file_count++;
}

struct jail *jail_finish(struct jail *jail, bool ok, struct error *error)
{
    /* A killed sandbox's PID 1 becomes our child, so its exit tells us that nothing is left. */
    if (ok && prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        ok = fail_errno(error, "cannot become a subreaper");
    if (!ok) {
        jail_close(jail);
        return NULL;
    }
    strlist_add_all(&jail->arguments, "--remount-ro", "/", NULL);
    return jail;
}

void jail_close(void *backend_state)
{
    struct jail *jail = backend_state;

    janitor_stop(&jail->janitor);
    for (size_t i = 0; i < jail->file_count; i++)
        close(jail->files[i]);
    strlist_free(&jail->arguments);
    strlist_free(&jail->command);
    buf_free(&jail->filter);
    free(jail->program);
    free(jail->agent);
    free(jail);
}
