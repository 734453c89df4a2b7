/* Firecracker: a process for each machine, set up over a Unix socket. The machine has no network
 * device. Our agent is its init, and carries egress to the proxy over vsock. */
#include "common/file.h"
#include "common/text.h"
#include "targets/executor/remote/remote.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define FOLDER_PREFIX "assay-firecracker"
#define AGENT_PORT "52"
#define BOOT_ARGUMENTS                                                                             \
    "reboot=k panic=1 pci=off quiet init=/assay-agent -- --init --vsock " AGENT_PORT
#define KERNEL_MEMORY_MIB 128
#define GUEST_CID 3
#define HANDSHAKE_POLL_MS 100

static bool configure(struct remote *remote, struct error *error)
{
    const char *name = json_get_text_or(remote->settings, "program", "firecracker");
    char *program = process_find(name);
    bool ok = program || fail(error, "%s is not installed", name);

    for (const char *const *key = (const char *const[]){"kernel", "rootfs", NULL}; ok && *key;
         key++)
        ok =
            access(json_get_text(remote->settings, *key), R_OK) == 0 ||
            fail_errno(error, "cannot read the %s %s", *key, json_get_text(remote->settings, *key));
    free(program);
    return ok;
}

/* A process ends with the thread that started it, so this must not be a step's. */
static bool launch(struct box *box, struct error *error)
{
    char *folder = file_temp_folder(FOLDER_PREFIX, error);
    struct strlist argv = {0};
    bool ok = box_record(box, folder, error);

    if (ok) {
        box->api_socket = xasprintf("%s/api", folder);
        strlist_add_all(&argv, json_get_text_or(box->remote->settings, "program", "firecracker"),
                        "--api-sock", box->api_socket, NULL);
        ok = process_start(
            &box->process,
            &(struct process_spec){argv.items, (char *[]){NULL}, .errors = STREAM_PIPE}, error);
    }
    strlist_free(&argv);
    free(folder);
    return ok;
}

static bool pause_while_running(struct box *box, struct error *error)
{
    char words[512] = "";

    if (!process_wait(&box->process, 0))
        return box_pause(box, error);
    return box_fail(box, error, "ended before the sandbox was up",
                    read(box->process.errors, words, sizeof(words) - 1) > 0 ? words : "");
}

/* Reads one line and no more, since the agent's stream follows. */
static bool handshake(struct box *box, int fd)
{
    static const char request[] = "CONNECT " AGENT_PORT "\n";
    struct pollfd wait = {fd, POLLIN};
    char line[32];
    size_t length = 0;

    if (!fd_write_all(fd, request, strlen(request)))
        return false;
    while (length < sizeof(line) && !box->cancelled) {
        if (poll(&wait, 1, HANDSHAKE_POLL_MS) < 1)
            continue;
        if (read(fd, &line[length], 1) != 1)
            return false;
        if (line[length++] == '\n')
            return length > 3 && memcmp(line, "OK ", 3) == 0;
    }
    return false;
}

/* Firecracker closes the connection for as long as nothing listens in the guest. */
static bool connect_agent(struct box *box, const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    do {
        box->stream = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connect(box->stream, (struct sockaddr *)&address, sizeof(address)) == 0 &&
            handshake(box, box->stream))
            return evutil_make_socket_nonblocking(box->stream) == 0 || fail_errno(error, "vsock");
        fd_close(&box->stream);
    } while (pause_while_running(box, error));
    return false;
}

static bool put(struct box *box, const char *path, json_t *body, struct error *error)
{
    return box_succeeded(box_api(box, "PUT", body, error, "%s", path));
}

static bool create(struct box *box, struct error *error)
{
    const json_t *settings = box->remote->settings;
    json_int_t memory =
        box->remote->options->limits.memory_bytes / (json_int_t)MIB + KERNEL_MEMORY_MIB;
    char *vsock = xasprintf("%s/vsock", box->handle);
    bool ok = true;

    while (ok && !file_exists(box->api_socket))
        ok = pause_while_running(box, error);
    ok =
        ok &&
        put(box, "/machine-config",
            json_pack("{sIsI}", "vcpu_count", json_get_integer(settings, "cpus", 1), "mem_size_mib",
                      memory),
            error) &&
        put(box, "/boot-source",
            json_pack("{ssss}", "kernel_image_path", json_get_text(settings, "kernel"), "boot_args",
                      BOOT_ARGUMENTS),
            error) &&
        put(box, "/drives/root",
            json_pack("{ss ss sb sb}", "drive_id", "root", "path_on_host",
                      json_get_text(settings, "rootfs"), "is_root_device", true, "is_read_only",
                      true),
            error) &&
        put(box, "/vsock", json_pack("{siss}", "guest_cid", GUEST_CID, "uds_path", vsock), error) &&
        put(box, "/actions", json_pack("{ss}", "action_type", "InstanceStart"), error) &&
        connect_agent(box, vsock, error);
    free(vsock);
    return ok;
}

/* Its process is gone already, after a crash of ours too. */
static bool destroy(struct box *box, struct error *error)
{
    return !box->handle || !text_starts_with(file_name(box->handle), FOLDER_PREFIX) ||
           !file_exists(box->handle) || file_remove_tree(box->handle) ||
           fail_errno(error, "cannot remove %s", box->handle);
}

static const struct provider provider_firecracker = {
    .title = "Firecracker",
    .url = "http://localhost",
    .directory = "/tmp",
    .fields = (const struct field[]){{"kernel", FIELD_TEXT, .required = true},
                                     {"rootfs", FIELD_TEXT, .required = true},
                                     {"program", FIELD_TEXT},
                                     {"cpus", FIELD_INTEGER, .min = 1, .max = 32},
                                     {0}},
    .relays_egress = true,
    .configure = configure,
    .launch = launch,
    .create = create,
    .destroy = destroy,
};

REMOTE_BACKEND(firecracker, agent);
