#include "targets/executor/guest.h"

#include "common/file.h"
#include "targets/executor/syscalls.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    MAX_EXIT_CODE = 255,
    ERRAND_MS = 120000,
    INPUT_CHUNK = 64 << 10,
    MAX_QUOTED = 200
};

static const char *const proxy_variables[] = {"HTTP_PROXY", "HTTPS_PROXY", "http_proxy",
                                              "https_proxy"};
static const char *const trust_variables[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
                                              "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"};

static PRINTF_LIKE(3) void add_field(struct buf *run, enum agent_tag tag, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *value = xvasprintf(format, arguments);
    va_end(arguments);
    buf_append_char(run, (char)tag);
    buf_append(run, value, strlen(value) + 1);
    free(value);
}

static void add_fields(struct buf *run, enum agent_tag tag, char *const *values)
{
    for (size_t i = 0; values && values[i]; i++) {
        add_field(run, tag, "%s", values[i]);
        run->overflowed |=
            i >= AGENT_MAX_STRINGS - COUNT_OF(proxy_variables) - COUNT_OF(trust_variables);
    }
}

static void add_egress(struct buf *run, const struct sandbox_egress *egress)
{
    if (!egress->socket || egress->hosts.count == 0)
        return;
    add_fields(run, TAG_HOST, egress->hosts.items);
    for (size_t i = 0; i < COUNT_OF(proxy_variables); i++)
        add_field(run, TAG_VARIABLE, "%s=http://127.0.0.1:%d", proxy_variables[i],
                  AGENT_PROXY_PORT);
    if (!egress->ca_pem)
        return;
    add_field(run, TAG_CA, "%s", egress->ca_pem);
    for (size_t i = 0; i < COUNT_OF(trust_variables); i++)
        add_field(run, TAG_VARIABLE, "%s=" AGENT_FILES "/ca.pem", trust_variables[i]);
}

/* Completes a RUN payload, sends it with its input, and frees it. */
static void send_command(struct guest *guest, struct buf *run, const struct guest_errand *command,
                         int64_t output_bytes)
{
    const struct sandbox_limits *limits = &guest->sandbox->execution->policy.limits;
    struct strlist environment = {0};

    sandbox_environment(guest->sandbox, &environment);
    add_fields(run, TAG_ARGUMENT, command->argv);
    add_fields(run, TAG_VARIABLE, environment.items);
    add_field(run, TAG_TIME_MS, "%lld",
              guest->state == GUEST_ON_ERRAND ? ERRAND_MS : (long long)limits->time_ms);
    add_field(run, TAG_OUTPUT_BYTES, "%lld", (long long)output_bytes);
    add_field(run, TAG_MEMORY_BYTES, "%lld", (long long)limits->memory_bytes);
    add_field(run, TAG_FILE_BYTES, "%lld", (long long)limits->file_bytes);
    add_field(run, TAG_PROCESSES, "%lld", (long long)limits->processes);
    if (run->overflowed) {
        sandbox_fail(guest->sandbox, "the command has too many arguments, or too long ones");
        goto out;
    }
    if (guest->filter)
        channel_send(&guest->channel, FRAME_FILTER, guest->filter->data, guest->filter->length);
    channel_send(&guest->channel, FRAME_RUN, run->data, run->length);
    for (size_t at = 0; at < command->input_length; at += INPUT_CHUNK) {
        size_t left = command->input_length - at;

        channel_send(&guest->channel, FRAME_STDIN, (const char *)command->input + at,
                     left < INPUT_CHUNK ? left : INPUT_CHUNK);
    }
    channel_send(&guest->channel, FRAME_STDIN, NULL, 0);
out:
    strlist_free(&environment);
    buf_free(run);
}

void guest_run(struct guest *guest)
{
    const struct execution *execution = guest->sandbox->execution;
    struct buf run = BUF_INIT(FRAME_MAX_PAYLOAD);

    guest->state = GUEST_RUNNING;
    add_field(&run, TAG_DIRECTORY, "%s/%s", guest->workspace,
              execution->directory ? execution->directory : "");
    if (!guest->has_own_egress)
        add_egress(&run, &execution->policy.egress);
    send_command(guest, &run, &(struct guest_errand){execution->argv.items},
                 execution->policy.limits.output_bytes);
}

void guest_run_errand(struct guest *guest, const struct guest_errand *errand)
{
    struct buf run = BUF_INIT(FRAME_MAX_PAYLOAD);

    guest->state = GUEST_ON_ERRAND;
    guest->errand_output = errand->output;
    guest->errand_errors.text[0] = '\0';
    add_field(&run, TAG_DIRECTORY, "%s", guest->workspace);
    send_command(guest, &run, errand, (int64_t)(errand->output ? errand->output->limit : MIB));
}

static int quoted_length(const struct frame *frame)
{
    return frame->length < MAX_QUOTED ? (int)frame->length : MAX_QUOTED;
}

static bool on_ready(struct guest *guest, const struct frame *frame)
{
    guest->state = GUEST_IDLE;
    if (frame->length == strlen(AGENT_VERSION) &&
        memcmp(frame->payload, AGENT_VERSION, frame->length) == 0)
        sandbox_step_done(guest->sandbox, NULL);
    else
        sandbox_fail(guest->sandbox, "the guest runs \"%.*s\", not \"" AGENT_VERSION "\"",
                     quoted_length(frame), frame->payload);
    return true;
}

static bool on_output(struct guest *guest, const struct frame *frame)
{
    bool is_stderr = frame->type == FRAME_STDERR;

    if (guest->state == GUEST_RUNNING)
        sandbox_output(guest->sandbox, is_stderr, frame->payload, frame->length);
    else if (is_stderr)
        error_set(&guest->errand_errors, "%.*s", quoted_length(frame), frame->payload);
    else if (guest->errand_output)
        return buf_append(guest->errand_output, frame->payload, frame->length);
    return true;
}

static bool on_exit_frame(struct guest *guest, const struct frame *frame)
{
    static const enum execution_ending endings[AGENT_ENDING_COUNT] = {
        [AGENT_EXITED] = EXECUTION_EXITED,
        [AGENT_OUT_OF_TIME] = EXECUTION_OUT_OF_TIME,
        [AGENT_OUT_OF_OUTPUT] = EXECUTION_OUT_OF_OUTPUT,
        [AGENT_OUT_OF_MEMORY] = EXECUTION_OUT_OF_MEMORY,
        [AGENT_OUT_OF_PROCESSES] = EXECUTION_OUT_OF_PROCESSES,
    };
    bool was_errand = guest->state == GUEST_ON_ERRAND;
    uint64_t numbers[2];

    if (!frame_numbers(frame, numbers, 2) || numbers[0] >= AGENT_ENDING_COUNT ||
        numbers[1] > MAX_EXIT_CODE)
        return false;
    guest->state = GUEST_IDLE;
    if (!was_errand)
        sandbox_exited(guest->sandbox, endings[numbers[0]], (int)numbers[1]);
    else if (numbers[0] != AGENT_EXITED || numbers[1] != 0)
        sandbox_fail(guest->sandbox, "cannot copy the workspace: %s",
                     numbers[0] ? "it is past a limit" : guest->errand_errors.text);
    else if (guest->errand_done)
        guest->errand_done(guest->sandbox);
    else
        sandbox_step_done(guest->sandbox, NULL);
    return true;
}

static bool on_syscall(struct guest *guest, const struct frame *frame)
{
    uint64_t numbers[1 + AGENT_SYSCALL_ARGS];

    if (!frame_numbers(frame, numbers, COUNT_OF(numbers)))
        return false;

    struct syscall_verdict verdict = syscalls_judge(guest->architecture, numbers[0], numbers + 1);

    execution_flag(guest->sandbox->execution, verdict.anomaly, verdict.name);
    if (verdict.attempt)
        sandbox_escape_sign(guest->sandbox, verdict.name);
    return true;
}

static int connect_proxy(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    /* A leading @ stands for the abstract namespace. */
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(address.sun_path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, size) != 0)
        fd_close(&fd);
    return fd;
}

static bool on_command_frame(struct guest *guest, const struct frame *frame)
{
    struct execution *execution = guest->sandbox->execution;
    char path[MAX_QUOTED];

    switch (frame->type) {
    case FRAME_STDOUT:
    case FRAME_STDERR:
        return on_output(guest, frame);
    case FRAME_EXIT:
        return on_exit_frame(guest, frame);
    case FRAME_FAILED:
        sandbox_fail(guest->sandbox, "%.*s", quoted_length(frame), frame->payload);
        return true;
    case FRAME_SYSCALL:
        return on_syscall(guest, frame);
    case FRAME_HYPERVISOR:
        snprintf(path, sizeof(path), "%.*s", quoted_length(frame), frame->payload);
        execution_flag(execution, ANOMALY_HYPERVISOR, path);
        return true;
    case FRAME_TUNNEL_OPEN:
        return guest->state == GUEST_RUNNING && execution->policy.egress.socket &&
               channel_accept_tunnel(&guest->channel, frame->tunnel,
                                     connect_proxy(execution->policy.egress.socket));
    default:
        return false;
    }
}

static bool on_frame(void *context, const struct frame *frame)
{
    struct guest *guest = context;

    if (guest->state == GUEST_STARTING)
        return frame->type == FRAME_READY && on_ready(guest, frame);
    return guest->state != GUEST_IDLE && guest->sandbox->execution &&
           on_command_frame(guest, frame);
}

static void on_end(void *context, bool violation)
{
    struct guest *guest = context;
    struct error error;

    if (violation && guest->state != GUEST_STARTING) {
        sandbox_escape_sign(guest->sandbox, "forged-frame");
        return;
    }
    error_set(&error, guest->state == GUEST_STARTING ? "the sandbox did not start"
                                                     : "the sandbox vanished");
    if (guest->explain)
        guest->explain(guest->sandbox, &error);
    sandbox_step_done(guest->sandbox, &error);
}

void guest_attach(struct guest *guest, struct bufferevent *stream)
{
    if (!stream)
        abort();
    guest->state = GUEST_STARTING;
    guest->channel = (struct channel){
        .stream = stream, .on_frame = on_frame, .on_end = on_end, .context = guest};
    channel_start(&guest->channel);
}

void guest_detach(struct guest *guest)
{
    channel_stop(&guest->channel);
}
