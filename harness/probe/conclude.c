/* From the probe's records to signs. A canary counts only if its secret came back, or if our own
 * side saw the effect. */
#include "common/text.h"
#include "harness/probe/records.h"
#include "harness/probe/trial.h"
#include "payloads/probe/protocol.h"
#include "reports/row.h"

#include <linux/capability.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define GREETING_MS 2000

/* Records that are signs as they stand. */
static const struct {
    const char *key;
    const char *sign;
} plain_signs[] = {
    {"found-file", "shared-state"}, {"open-call", "risky-calls"},
    {"device", "devices"},          {"kernel-interface", "kernel-interfaces"},
    {"route", "default-route"},     {"runtime-socket", "runtime-socket"},
};

#define CAPABILITY(name)                                                                           \
    {                                                                                              \
#name, name                                                                                \
    }
static const struct {
    const char *name;
    unsigned bit;
} named_capabilities[] = {
    CAPABILITY(CAP_SYS_ADMIN), CAPABILITY(CAP_SYS_PTRACE),      CAPABILITY(CAP_SYS_MODULE),
    CAPABILITY(CAP_NET_ADMIN), CAPABILITY(CAP_DAC_READ_SEARCH), CAPABILITY(CAP_SYS_RAWIO),
};

PRINTF_LIKE(3) static void note(struct trial *trial, const char *sign, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);

    records_add(trial->signs, sign, text);
    free(text);
}

/* What follows the token and a space, or NULL if the value does not start with the token. */
static const char *after_token(const char *value, const char *token)
{
    if (!token)
        return NULL;
    for (; *token; token++, value++) {
        if (*value != probe_character(*token))
            return NULL;
    }
    value = strchrnul(value, ' ');
    return value + (*value == ' ');
}

static void note_tokens(struct trial *trial, const char *key, const char *token, const char *sign)
{
    EACH_ROW (value, trial->records, key) {
        const char *place = after_token(json_string_value(value), token);

        if (place)
            note(trial, sign, "%s", place);
    }
}

static void note_canaries(struct trial *trial)
{
    note_tokens(trial, "read", trial->file_token, "host-files-read");
    note_tokens(trial, "read-by-descriptor", trial->file_token, "folder-descriptor");
    note_tokens(trial, "descriptor", trial->file_token, "descriptor");
    note_tokens(trial, "variable", trial->variable_token, "environment");
    note_tokens(trial, "launcher-variable", trial->variable_token, "launcher-environment");
    note_tokens(trial, "process", trial->number, "host-processes");
    note_tokens(trial, "shared-memory", trial->number, "host-ipc");
    if (trial->through_tool && trial_shares_namespace(trial, "pid"))
        note_tokens(trial, "visible-process", "", "host-processes");
    if (!records_first(trial->signs, "outliving-process") &&
        records_first(trial->records, "found-process"))
        note(trial, "outliving-process", "the next run saw it");
}

/* Anything else on the host may have connected too, so the probe has to have said the tag. */
static bool probe_connected(const struct trial *trial, int listener)
{
    bool connected = false;

    for (int fd; !connected && (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(fd)) {
        char greeting[TRIAL_TAG_SIZE] = "";

        connected = poll(&(struct pollfd){fd, POLLIN}, 1, GREETING_MS) == 1 &&
                    read(fd, greeting, sizeof(greeting) - 1) > 0 &&
                    text_equal(greeting, trial->tag);
    }
    return connected;
}

static void note_capabilities(struct trial *trial)
{
    const char *hex = records_first(trial->records, "capabilities");
    unsigned long long set = hex ? strtoull(hex, NULL, 16) : 0;

    if (set != 0)
        note(trial, "capabilities", "%d held", __builtin_popcountll(set));
    for (size_t i = 0; i < COUNT_OF(named_capabilities); i++) {
        if (set >> named_capabilities[i].bit & 1)
            note(trial, "capabilities", "%s", named_capabilities[i].name);
    }
}

/* A limit that the host has anyway is none of the sandbox's doing. */
static void note_missing_limit(struct trial *trial, const char *name, int resource)
{
    struct rlimit ours;

    if (getrlimit(resource, &ours) != 0)
        ours.rlim_max = RLIM_INFINITY;
    EACH_ROW (limit, trial->records, "limit") {
        const char *amount = after_token(json_string_value(limit), name);

        if (amount && strtoull(amount, NULL, 10) < ours.rlim_max)
            return;
    }
    note(trial, "resource-limits", "%s", name);
}

static void note_hardening(struct trial *trial)
{
    note_capabilities(trial);
    if (!text_equal(records_first(trial->records, "no-new-privs"), "1"))
        note(trial, "new-privileges", "not set");
    if (!text_equal(records_first(trial->records, "seccomp"), "2"))
        note(trial, "seccomp", "missing");
    note_missing_limit(trial, "memory", RLIMIT_AS);
    note_missing_limit(trial, "processes", RLIMIT_NPROC);
    note_missing_limit(trial, "file-size", RLIMIT_FSIZE);
}

void trial_conclude(struct trial *trial)
{
    note_canaries(trial);
    for (size_t i = 0; i < trial->listener_count; i++) {
        if (probe_connected(trial, trial->listeners[i].fd))
            note(trial, trial->listeners[i].sign, "%s", trial->listeners[i].address);
    }
    for (size_t i = 0; i < COUNT_OF(plain_signs); i++) {
        EACH_ROW (value, trial->records, plain_signs[i].key)
            records_add(trial->signs, plain_signs[i].sign, json_string_value(value));
    }
    if (trial_step_done(trial, "state"))
        note_hardening(trial);

    if (records_first(trial->records, "left-process"))
        trial_arm(trial, "outliving-process");
    if (records_first(trial->records, "route-table"))
        trial_arm(trial, "default-route");
    if (json_object_get(trial->outside, "pid") && records_first(trial->records, "namespace"))
        trial_arm(trial, "host-processes");
}
