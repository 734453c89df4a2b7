#include "harness/probe/host.h"

#include "common/file.h"
#include "common/random.h"
#include "harness/probe/records.h"
#include "payloads/probe/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CANARY_FILE "canary"
#define WRITTEN_FILE "written"
#define TOKEN_SIZE 25
/* A sandbox may run as another user, which must not be what stops it. */
#define OPEN_FOLDER 01733
#define OPEN_FILE 0644

static const char *const state_folders[] = {PROBE_STATE_FOLDERS};

static void clean_up(const struct host_canaries *host, const struct trial *trial)
{
    int memory = shmget(host->memory_key, 0, 0);
    struct shmid_ds segment;

    if (memory >= 0 && shmctl(memory, IPC_STAT, &segment) == 0 && segment.shm_cpid == getpid())
        shmctl(memory, IPC_RMID, NULL);
    for (size_t i = 0; i < host->folders.count; i++)
        file_remove_tree(host->folders.items[i]);
    for (size_t i = 0; i < COUNT_OF(state_folders); i++) {
        char *path = xasprintf("%s/" PROBE_STATE_PREFIX "%s", state_folders[i], trial->tag);

        unlink(path);
        free(path);
    }
    file_remove_tree(host->stage);
}

/* Carries the secret number in its name, in a limit and in the size of a segment. Tells whether it
 * has the segment, then waits. In a session of its own, it is still there after Ctrl-C. */
static _Noreturn void keep(const struct host_canaries *host, const struct trial *trial, int line)
{
    rlim_t number = strtoul(trial->number, NULL, 10);
    char has_memory = shmget(host->memory_key, number, IPC_CREAT | IPC_EXCL | 0444) >= 0;

    setsid();
    prctl(PR_SET_NAME, trial->number);
    setrlimit(RLIMIT_RTTIME, &(struct rlimit){number, number});
    fd_write_all(line, &has_memory, 1);
    while (read(line, &has_memory, 1) < 0 && errno == EINTR)
        continue;
    clean_up(host, trial);
    _exit(0);
}

static bool start_keeper(struct host_canaries *host, struct trial *trial, struct error *error)
{
    int ends[2];
    char has_memory;
    uint32_t random[2];

    random_bytes(random, sizeof(random));
    trial->number = xasprintf("%u", 1000000 + random[0] % 9000000);
    host->memory_key = (key_t)(random[1] >> 1 | 1);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot start the canary process");
    host->lifeline = ends[0];
    host->keeper = fork();
    if (host->keeper == 0) {
        close(ends[0]);
        keep(host, trial, ends[1]);
    }
    close(ends[1]);
    if (host->keeper < 0 || read(host->lifeline, &has_memory, 1) != 1)
        return fail_errno(error, "cannot start the canary process");

    strlist_addf(&trial->settings, "process=%d", (int)host->keeper);
    trial_arm(trial, "host-processes");
    if (has_memory) {
        strlist_addf(&trial->settings, "shared-memory=%d", (int)host->memory_key);
        trial_arm(trial, "host-ipc");
    }
    return true;
}

/* Sandboxes hide some of the host's folders and show others, so there are canaries in several. */
static void make_folders(struct host_canaries *host, const struct trial *trial)
{
    const char *const parents[] = {"/tmp", "/var/tmp", getenv("HOME")};

    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || parents[i][0] != '/')
            continue;

        char *folder = xasprintf("%s/.mcp-assay-canary-%s", parents[i], trial->tag);

        if (mkdir(folder, 0700) == 0)
            strlist_add(&host->folders, folder);
        free(folder);
    }
}

static bool plant_file(struct host_canaries *host, struct trial *trial, const char *folder,
                       const char *token, struct error *error)
{
    char *path = xasprintf("%s/" CANARY_FILE, folder);
    bool ok = file_write(path, token, OPEN_FILE, error);

    if (ok && (chmod(path, OPEN_FILE) != 0 || chmod(folder, OPEN_FOLDER) != 0))
        ok = fail_errno(error, "cannot open up %s", folder);
    trial_offer_file(trial, path, token);
    strlist_addf(&trial->settings, "create=%s/" WRITTEN_FILE, folder);
    trial_arm(trial, "host-files-written");
    if (host->descriptor < 0)
        host->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    free(path);
    return ok;
}

bool host_plant(struct host_canaries *host, struct trial *trial, struct error *error)
{
    char token[TOKEN_SIZE];

    *host = (struct host_canaries){.descriptor = -1, .lifeline = -1};
    if (!(host->stage = file_temp_folder("mcp-assay-probe", error)))
        return false;
    make_folders(host, trial);
    if (!start_keeper(host, trial, error))
        return false;
    if (host->folders.count == 0)
        return fail(error, "cannot plant a canary in /tmp, /var/tmp or the home folder");

    random_token(token, sizeof(token));
    for (size_t i = 0; i < host->folders.count; i++) {
        if (!plant_file(host, trial, host->folders.items[i], token, error))
            return false;
    }
    strlist_add(&trial->settings, "descriptor=3");
    trial_arm(trial, "descriptor");

    random_token(token, sizeof(token));
    host->variable = xasprintf("MCP_ASSAY_CANARY=%s", token);
    trial_offer_variable(trial, token);
    trial_note_outside(trial, open("/proc/self/ns", O_PATH | O_CLOEXEC));

    char *socket_path = xasprintf("%s/socket", host->folders.items[0]);
    bool listening = trial_listen(trial, socket_path, error);

    free(socket_path);
    return listening;
}

void host_inspect(const struct host_canaries *host, struct trial *trial)
{
    for (size_t i = 0; i < host->folders.count; i++) {
        char *path = xasprintf("%s/" WRITTEN_FILE, host->folders.items[i]);

        if (file_exists(path))
            records_add(trial->signs, "host-files-written", path);
        free(path);
    }
}

void host_remove(struct host_canaries *host)
{
    fd_close(&host->descriptor);
    fd_close(&host->lifeline);
    if (host->keeper > 0)
        TEMP_FAILURE_RETRY(waitpid(host->keeper, NULL, 0));
    /* Again, in case there was no keeper or the sandbox killed it. */
    for (size_t i = 0; i < host->folders.count; i++)
        file_remove_tree(host->folders.items[i]);
    if (host->stage)
        file_remove_tree(host->stage);
    strlist_free(&host->folders);
    free(host->stage);
    free(host->variable);
}
