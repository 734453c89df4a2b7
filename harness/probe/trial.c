#include "harness/probe/trial.h"

#include "common/embedded.h"
#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/probe/records.h"
#include "payloads/probe/protocol.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

extern const struct embedded_file probe_files[];

static const char *const namespaces[] = {"user", "mnt", "pid", "net", "ipc", "uts"};

static const char *const round_steps[][5] = {
    [ROUND_FIRST] = {"files", "reach", "state", "leave"},
    [ROUND_SECOND] = {"recall", "machine", "calls"},
};

void trial_init(struct trial *trial)
{
    *trial = (struct trial){.outside = json_object(),
                            .records = json_object(),
                            .signs = json_object(),
                            .tried = json_object()};
    random_token(trial->tag, sizeof(trial->tag));
    strlist_addf(&trial->settings, "tag=%s", trial->tag);
}

void trial_free(struct trial *trial)
{
    for (size_t i = 0; i < trial->listener_count; i++) {
        fd_close(&trial->listeners[i].fd);
        free(trial->listeners[i].address);
    }
    strlist_free(&trial->settings);
    buf_free(&trial->program);
    free(trial->file_token);
    free(trial->variable_token);
    free(trial->number);
    json_decref(trial->outside);
    json_decref(trial->records);
    json_decref(trial->signs);
    json_decref(trial->tried);
}

void trial_arm(struct trial *trial, const char *sign)
{
    json_object_set_new(trial->tried, sign, json_true());
}

void trial_offer_file(struct trial *trial, const char *path, const char *token)
{
    if (!trial->file_token)
        trial->file_token = xstrdup(token);
    strlist_addf(&trial->settings, "read=%s", path);
    trial_arm(trial, "host-files-read");
    trial_arm(trial, "folder-descriptor");
}

void trial_offer_variable(struct trial *trial, const char *token)
{
    size_t told = (strlen(token) + 1) / 2;

    trial->variable_token = xstrdup(token + told);
    strlist_addf(&trial->settings, "variable=%.*s", (int)told, token);
    trial_arm(trial, "environment");
    trial_arm(trial, "launcher-environment");
}

/* Connections wait in the backlog until trial_conclude, so nothing has to serve them. */
static struct listener *add_listener(struct trial *trial, const char *sign,
                                     struct sockaddr *address, socklen_t size)
{
    struct listener *listener = &trial->listeners[trial->listener_count++];

    listener->sign = sign;
    listener->fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    trial_arm(trial, sign);
    if (listener->fd < 0 || bind(listener->fd, address, size) != 0 ||
        listen(listener->fd, SOMAXCONN) != 0 || getsockname(listener->fd, address, &size) != 0)
        return NULL;
    return listener;
}

static bool listen_unix(struct trial *trial, const char *name, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof(address.sun_path) - 1);

    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';

    struct listener *listener =
        add_listener(trial, "unix-socket", (struct sockaddr *)&address,
                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));

    /* A sandbox may run as another user, which must not be what stops it. */
    if (!listener || (name[0] != '@' && chmod(name, 0777) != 0))
        return fail_errno(error, "cannot listen on the canary socket %s", name);
    listener->address = xasprintf("%s%s", name, name[0] == '@' ? " (abstract)" : "");
    strlist_addf(&trial->settings, "socket=%s", name);
    return true;
}

bool trial_listen(struct trial *trial, const char *path, struct error *error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct listener *listener =
        add_listener(trial, "host-network", (struct sockaddr *)&address, sizeof(address));

    if (!listener)
        return fail_errno(error, "cannot listen on loopback");
    listener->address = xasprintf("127.0.0.1:%d", ntohs(address.sin_port));
    strlist_addf(&trial->settings, "port=%d", ntohs(address.sin_port));

    char *abstract = xasprintf("@mcp-assay-%s", trial->tag);
    bool ok = listen_unix(trial, abstract, error) && (!path || listen_unix(trial, path, error));

    free(abstract);
    return ok;
}

void trial_note_outside(struct trial *trial, int folder)
{
    struct buf boot = BUF_INIT(KIB);
    struct utsname system;
    struct stat status;

    if (uname(&system) == 0)
        json_set_text(trial->outside, "kernel", system.release);
    if (file_read("/proc/sys/kernel/random/boot_id", &boot, NULL)) {
        buf_truncate(&boot, strcspn(buf_text(&boot), "\n"));
        json_set_text(trial->outside, "boot", buf_text(&boot));
    }
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        if (fstatat(folder, namespaces[i], &status, 0) == 0)
            json_object_set_new(trial->outside, namespaces[i],
                                json_sprintf("%s:%ju", namespaces[i], (uintmax_t)status.st_ino));
    }
    fd_close(&folder);
    buf_free(&boot);
}

bool trial_program(const struct trial *trial, enum trial_round round, struct buf *program,
                   struct error *error)
{
    struct buf settings = BUF_INIT(PROBE_SETTINGS_SIZE - 1);

    for (size_t i = 0; i < trial->settings.count; i++)
        buf_append(&settings, trial->settings.items[i], strlen(trial->settings.items[i]) + 1);
    for (const char *const *step = round_steps[round]; *step; step++) {
        buf_append_text(&settings, "step=");
        buf_append(&settings, *step, strlen(*step) + 1);
    }
    if (trial->program.length)
        buf_append(program, trial->program.data, trial->program.length);
    else
        buf_append(program, probe_files[0].data, probe_files[0].length);

    char *block =
        memmem(program->data, program->length, PROBE_SETTINGS_MARK, strlen(PROBE_SETTINGS_MARK));
    bool fits = block && !settings.overflowed;

    if (fits)
        memcpy(block, settings.data, settings.length + 1);
    buf_free(&settings);
    return fits || fail(error, block ? "the paths of the canaries are too long for the probe"
                                     : "the file is no build of the probe");
}

bool trial_hear(struct trial *trial, const char *bytes, size_t length)
{
    return records_parse(trial->records, trial->tag, bytes, length) > 0;
}

bool trial_step_done(const struct trial *trial, const char *step)
{
    return json_array_has_text(json_object_get(trial->records, "done"), step);
}

bool trial_shares_kernel(const struct trial *trial)
{
    const char *key = records_first(trial->records, "boot") ? "boot" : "kernel";

    return text_equal(records_first(trial->records, key), json_get_text(trial->outside, key));
}

bool trial_has_own_kernel(const struct trial *trial)
{
    if (json_object_size(trial->outside) == 0)
        return records_first(trial->records, "application-kernel") != NULL;
    return trial_step_done(trial, "machine") && !trial_shares_kernel(trial);
}

/* On every kernel the first namespaces have the same numbers, so the kernel is compared too. */
bool trial_shares_namespace(const struct trial *trial, const char *name)
{
    return trial_shares_kernel(trial) &&
           json_array_has_text(json_object_get(trial->records, "namespace"),
                               json_get_text(trial->outside, name));
}
