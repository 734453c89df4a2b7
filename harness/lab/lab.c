#include "common/clock.h"
#include "common/file.h"
#include "common/json.h"
#include "common/placeholders.h"
#include "common/text.h"
#include "harness/lab/hints.h"
#include "harness/lab/internal.h"
#include "harness/lab/remedy.h"

#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

/* The network is the lab's own, so any port is free. This one is below the ephemeral range. */
#define TARGET_PORT "18931"
#define PORT_POLL_MS 5
#define STDERR_SEARCHED (16 * KIB)
#define STDERR_LINES_SHOWN 12
#define STDERR_LINE_SHOWN 300

static const char *const trust_variables[] = {
    "SSL_CERT_FILE",      "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",     "AWS_CA_BUNDLE",
    "DENO_CERT",          "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};

static void add_remedy(struct error *error)
{
    const char *remedy = lab_remedy("");
    if (error) {
        struct error cause = *error;
        error_set(error, "%s. %s", cause.text, remedy ? remedy : "Run `mcp-assay doctor`.");
    }
}

static void set_defaults(struct lab *lab)
{
    lab_define(lab, "workspace", LAB_WORKSPACE);
    lab_define(lab, "port", TARGET_PORT);
    lab_define(lab, "lab", LAB_ROOT);
    lab_setenv(lab, "HOME", LAB_HOME);
    lab_setenv(lab, "USER", "lab");
    lab_setenv(lab, "LANG", "C.UTF-8");
    if (strlist_contains(&lab->options.launch->shown, "/tmp"))
        lab_setenv(lab, "TMPDIR", "/var/tmp");
    if (lab->options.nests)
        lab_setenv(lab, "MCP_ASSAY_LAB", "1");
}

static bool enter(struct lab *lab, struct error *error)
{
    struct strlist staged = {0};

    strlist_extend(&staged, lab->options.launch->shown.items);
    strlist_add_all(&staged, lab->options.launch->root, NULL);
    bool entered = stage_enter(&lab->stage, &staged, error);
    if (!entered)
        add_remedy(error);
    strlist_free(&staged);
    return entered;
}

struct lab *lab_open(const struct lab_options *options, struct error *error)
{
    struct lab *lab = xmalloc(sizeof(*lab));

    *lab = (struct lab){.options = *options,
                        .stage.root = -1,
                        .placeholders = json_object(),
                        .variables = json_object(),
                        .target = SPAWN_INIT,
                        .monitor.stderr_tail = BUF_INIT(2 * LAB_STDERR_BYTES)};
    pthread_mutex_init(&lab->monitor.lock, NULL);
    set_defaults(lab);
    if (enter(lab, error) &&
        (lab->files = file_witness_new(options->effects, LAB_WORKSPACE, error)) &&
        lab_furnish(lab, error) &&
        lab_put_text(lab, LAUNCH_NODE_PRELOAD, launch_node_preload, error))
        return lab;
    lab_close(lab);
    return NULL;
}

void lab_close(struct lab *lab)
{
    if (!lab)
        return;
    lab_stop(lab);
    file_witness_free(lab->files);
    fd_close(&lab->stage.root);
    json_decref(lab->placeholders);
    json_decref(lab->variables);
    buf_free(&lab->monitor.stderr_tail);
    strlist_free(&lab->monitor.missing);
    pthread_mutex_destroy(&lab->monitor.lock);
    free(lab);
}

void lab_define(struct lab *lab, const char *name, const char *value)
{
    json_set_text(lab->placeholders, name, value);
}

char *lab_expand(const struct lab *lab, const char *text)
{
    return placeholders_expand(text, lab->placeholders);
}

void lab_setenv(struct lab *lab, const char *name, const char *value)
{
    json_set_text(lab->variables, name, value);
}

/* Chromium and Chrome read no variable and no bundle, but a policy: certificates in base64. */
static bool trust_in_browsers(struct lab *lab, const char *bundle, struct error *error)
{
    json_t *policy = json_pack("{s:[]}", "CACertificates");
    struct strlist lines = {0};
    struct buf certificate = BUF_UNBOUNDED;

    strlist_split(&lines, bundle, "\r\n");
    for (size_t i = 0; i < lines.count; i++) {
        if (text_starts_with(lines.items[i], "-----END"))
            json_array_append_new(json_object_get(policy, "CACertificates"),
                                  json_text(buf_text(&certificate)));
        if (text_starts_with(lines.items[i], "-----"))
            buf_reset(&certificate);
        else
            buf_append_text(&certificate, lines.items[i]);
    }

    char *text = json_compact(policy);
    bool ok = lab_put_text(lab, LAB_BROWSER_POLICIES "/managed/lab.json", text, error);

    free(text);
    buf_free(&certificate);
    strlist_free(&lines);
    json_decref(policy);
    return ok;
}

bool lab_trust(struct lab *lab, const char *pem, struct error *error)
{
    struct buf bundle = BUF_INIT(MIB);

    lab_get(lab, LAB_CA_BUNDLE, &bundle, NULL);
    buf_append_text(&bundle, pem);
    bool ok = lab_put_text(lab, LAB_CA_BUNDLE, buf_text(&bundle), error) &&
              trust_in_browsers(lab, buf_text(&bundle), error);
    for (size_t i = 0; i < COUNT_OF(trust_variables); i++)
        lab_setenv(lab, trust_variables[i], LAB_CA_BUNDLE);
    buf_free(&bundle);
    return ok;
}

/* Bubblewrap makes mount points by path. One below /tmp lies where an earlier start of the target
 * could have left a link, so those paths are made anew. */
static bool prepare_mount_points(struct lab *lab, struct error *error)
{
    const struct launch *launch = lab->options.launch;
    bool ok = !launch->folder_hidden || lab_put_folder(lab, launch->folder, error);

    for (size_t i = 0; ok && i < launch->shown.count; i++) {
        const char *path = launch->shown.items[i];
        if (file_is_within(path, "/etc"))
            continue;
        ok = file_is_folder(path) ? lab_put_folder(lab, path, error)
                                  : lab_put_text(lab, path, "", error);
    }
    return ok;
}

bool lab_start(struct lab *lab, struct error *error)
{
    bool ok = false;
    const struct strlist *argv = &lab->options.launch->argv;
    struct strlist command = {0};
    struct buf options = BUF_INIT(4 * MIB);

    lab_stop(lab);
    if (lab_usage(lab).disk >= STAGE_DISK_MIB * MIB)
        lab_discard_written_files(lab);
    if (!stage_verify_sealed(&lab->stage, error) || !prepare_mount_points(lab, error))
        goto out;
    for (size_t i = 0; i < argv->count; i++)
        strlist_add_owned(&command, lab_expand(lab, argv->items[i]));
    lab_sandbox_options(lab, &options);
    if (options.overflowed) {
        error_set(error, "the target's variables and mounts take more than 4 MiB");
        goto out;
    }
    if (!spawn_start(&lab->target, &options, command.items, !lab->options.nests, error)) {
        add_remedy(error);
        goto out;
    }
    lab->target_seen = false;
    lab->programs_unseen = lab->target.listener >= 0 ? NULL
                           : lab->options.nests ? "the target runs them in sandboxes of its own"
                                                : "seccomp notifications are not available here";
    ok = lab_monitor_start(lab, error);
out:
    strlist_free(&command);
    buf_free(&options);
    return ok;
}

void lab_take_stdio(struct lab *lab, int *to_target, int *from_target)
{
    struct process *process = &lab->target.process;

    *to_target = process->input;
    *from_target = process->output;
    process->input = process->output = -1;
}

static bool accepts(const void *address, socklen_t length)
{
    const struct sockaddr *peer = address;
    int fd = socket(peer->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && connect(fd, peer, length) == 0;
    fd_close(&fd);
    return connected;
}

bool lab_await_port(struct lab *lab, int port, int timeout_ms, struct error *error)
{
    int64_t deadline = clock_ms() + timeout_ms;
    struct sockaddr_in v4 = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)port),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = v4.sin_port, .sin6_addr = in6addr_loopback};

    lab->monitor.reads_stdout = true;
    while (!accepts(&v4, sizeof(v4)) && !accepts(&v6, sizeof(v6))) {
        if (lab_exited(lab, PORT_POLL_MS))
            return fail(error, "the target ended before it listened on port %d", port);
        if (clock_until(deadline) == 0)
            return fail(error, "the target did not listen on port %d within %g s", port,
                        timeout_ms / 1000.0);
    }
    return true;
}

bool lab_exited(struct lab *lab, int timeout_ms)
{
    return !lab->monitor.running || process_wait(&lab->target.process, timeout_ms);
}

void lab_stop(struct lab *lab)
{
    spawn_kill(&lab->target);
    lab_monitor_join(lab);
    spawn_end(&lab->target);
}

static void append_last_lines(struct buf *out, const char *text)
{
    struct strlist lines = {0};

    strlist_split(&lines, text, "\r\n");
    buf_append_text(out, lines.count ? "The end of its stderr:\n" : "Its stderr is empty.\n");
    size_t first = lines.count > STDERR_LINES_SHOWN ? lines.count - STDERR_LINES_SHOWN : 0;
    for (size_t i = first; i < lines.count; i++) {
        char *line = text_shorten(lines.items[i], STDERR_LINE_SHOWN);
        buf_printf(out, "  %s\n", line);
        free(line);
    }
    strlist_free(&lines);
}

static void find_hints(struct lab *lab, const char *text, struct strlist *hints)
{
    const char *remedy = lab_remedy("");

    if (text_starts_with(text, "bwrap: ") && !strstr(text, "execvp")) {
        strlist_add(hints, remedy ? remedy : "Run `mcp-assay doctor`.");
        return;
    }
    hints_find(text, strlen(text), &lab->options.launch->env, hints);
    pthread_mutex_lock(&lab->monitor.lock);
    for (size_t i = 0; i < lab->monitor.missing.count; i++)
        strlist_addf(hints, "It ran %s, which is not installed in the lab.",
                     lab->monitor.missing.items[i]);
    pthread_mutex_unlock(&lab->monitor.lock);
}

void lab_explain_failure(struct lab *lab, struct buf *out)
{
    struct buf tail = BUF_INIT(STDERR_SEARCHED);
    struct strlist hints = {0};
    /* Its pipes close a moment before it can be waited for. */
    bool exited = lab_exited(lab, 200) && lab->target.process.ended;

    if (lab_limit_hit(lab))
        buf_printf(out, "The lab cut the target off: %s.\n", lab_limit_hit(lab));
    else if (exited)
        buf_printf(out, "The target exited with status %d.\n", lab->target.process.status);
    lab_stderr(lab, &tail);
    char *text = text_to_utf8(buf_text(&tail), tail.length);
    append_last_lines(out, text);
    find_hints(lab, text, &hints);
    for (size_t i = 0; i < hints.count; i++)
        buf_printf(out, "%s\n", hints.items[i]);
    strlist_free(&hints);
    free(text);
    buf_free(&tail);
}

const char *lab_programs_unseen(const struct lab *lab)
{
    return lab->programs_unseen;
}

void lab_sync(struct lab *lab)
{
    file_witness_drain(lab->files);
}
