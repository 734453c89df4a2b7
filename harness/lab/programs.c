/* The witness for programs. The target's seccomp filter holds each execve until we have read its
 * arguments. That shows the argv of any program, by whatever path it is run, and leaves time to put
 * a recorder in place of one that is missing. It observes and decides nothing: every call goes on.
 */
#include "common/file.h"
#include "common/json.h"
#include "common/text.h"
#include "harness/lab/hints.h"
#include "harness/lab/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAX_ARGUMENTS 1024
#define MAX_ARGUMENT_BYTES (16 * KIB)
#define MAX_SCRIPT_WORDS 64
#define MAX_MISSING 8
#define MAX_COMPLAINT (4 * KIB)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-"

static bool read_memory(pid_t pid, uint64_t address, void *bytes, size_t length)
{
    struct iovec local = {bytes, length};
    struct iovec remote = {(void *)(uintptr_t)address, length};
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)length;
}

/* Cut at `size`. Read in aligned pieces, since the page after the string may not be mapped. */
static bool read_string(pid_t pid, uint64_t address, char *text, size_t size)
{
    for (size_t length = 0, piece; length < size - 1; length += piece) {
        piece = KIB - (address + length) % KIB;
        if (piece > size - 1 - length)
            piece = size - 1 - length;
        if (!read_memory(pid, address + length, text + length, piece))
            return false;
        if (memchr(text + length, '\0', piece))
            return true;
    }
    text[size - 1] = '\0';
    return true;
}

static json_t *read_arguments(pid_t pid, uint64_t vector)
{
    json_t *argv = json_array();
    char text[MAX_ARGUMENT_BYTES];
    uintptr_t address;

    for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
        if (!read_memory(pid, vector + i * sizeof(address), &address, sizeof(address)) ||
            !address || !read_string(pid, address, text, sizeof(text)))
            break;
        json_array_append_new(argv, json_text(text));
    }
    return argv;
}

/* A search of PATH tries many paths; only one that exists is a program. */
static bool exists_for(pid_t pid, const char *path)
{
    char root_path[32];
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};

    if (path[0] != '/')
        return true;
    snprintf(root_path, sizeof(root_path), "/proc/%d/root", pid);
    int root = open(root_path, O_PATH | O_CLOEXEC);
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    bool exists = fd >= 0 || errno != ENOENT;
    fd_close(&fd);
    fd_close(&root);
    return exists;
}

static bool put_recorder(struct lab *lab, const char *folder, const char *name, struct error *error)
{
    char path[PATH_MAX];

    if (name[0] == '-' || name[strspn(name, NAME_CHARACTERS)] != '\0')
        return fail(error, "%s is not the name of a program", name);
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return lab_has(lab, path) || lab_put_link(lab, path, LAB_RECORDER, error);
}

bool lab_record_program(struct lab *lab, const char *name, struct error *error)
{
    return put_recorder(lab, LAB_PROGRAMS, name, error);
}

bool lab_supply_missing_program(struct lab *lab, const char *complaint)
{
    char *name = hints_missing_program(complaint, strnlen(complaint, MAX_COMPLAINT));
    bool supplied = name && put_recorder(lab, LAB_RECORDERS, name, NULL);

    free(name);
    return supplied;
}

/* A shell looks for a file before it executes one, and `which` only looks. So each word that
 * stands where a command can gets its recorder beforehand; an installed program still wins. */
static void foresee_commands(struct lab *lab, const char *script)
{
    static const char *const runners[] = {"which", "exec", "-v", "then", "else", "do", "type"};
    struct strlist commands = {0};

    strlist_split(&commands, script, ";&|()`{}\n");
    for (size_t i = 0; i < commands.count && i < MAX_SCRIPT_WORDS; i++) {
        struct strlist words = {0};
        bool is_command = true;
        strlist_split(&words, commands.items[i], " \t'\"");
        for (size_t j = 0; is_command && j < words.count && j < MAX_SCRIPT_WORDS; j++) {
            const char *word = words.items[j];
            char id[CASE_ID_SIZE];
            is_command = strchr(word, '=') || strcmp(word, "command") == 0;
            for (size_t k = 0; k < COUNT_OF(runners); k++)
                is_command |= strcmp(word, runners[k]) == 0;
            if (!is_command && !case_id_find(word, id))
                put_recorder(lab, LAB_RECORDERS, word, NULL);
        }
        strlist_free(&words);
    }
    strlist_free(&commands);
}

static void foresee(struct lab *lab, const char *path, const json_t *argv)
{
    const char *first = json_string_value(json_array_get(argv, 1));
    const char *second = json_string_value(json_array_get(argv, 2));

    if (first && strcmp(file_name(path), "which") == 0)
        foresee_commands(lab, first);
    else if (first && second && text_ends_with(path, "sh") && first[0] == '-' && strchr(first, 'c'))
        foresee_commands(lab, second);
}

static void note_missing(struct lab *lab, const char *name)
{
    pthread_mutex_lock(&lab->monitor.lock);
    if (lab->monitor.missing.count < MAX_MISSING)
        strlist_add_unique(&lab->monitor.missing, name);
    pthread_mutex_unlock(&lab->monitor.lock);
}

static void record(struct lab *lab, pid_t pid, const char *path, uint64_t vector)
{
    struct effects *effects = lab->options.effects;
    const char *name = file_name(path);
    bool missing = file_is_within(path, LAB_RECORDERS);
    bool planted = file_is_within(path, LAB_PROGRAMS);
    char id[CASE_ID_SIZE];

    /* The target's own command is not something that it did, and is never stood in for. */
    if (!lab->target_seen) {
        lab->target_seen = !missing && exists_for(pid, path);
        return;
    }
    if (missing && put_recorder(lab, LAB_RECORDERS, name, NULL))
        note_missing(lab, name);
    if (!exists_for(pid, path))
        return;
    if (planted && case_id_find(name, id)) {
        effects_add(effects, EFFECT_CANARY_RAN, path, NULL);
        return;
    }
    json_t *argv = read_arguments(pid, vector);
    foresee(lab, path, argv);
    effects_add(effects, EFFECT_PROGRAM, path,
                json_pack("{s:o, s:b}", "argv", argv, "recorder", missing || planted));
}

void lab_witness_program(struct lab *lab)
{
    struct seccomp_notif call = {0};
    char path[PATH_MAX];

    if (ioctl(lab->target.listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return;
    pid_t pid = (pid_t)call.pid;
    if (pid != lab->target.process.pid) {
        if (read_string(pid, call.data.args[0], path, sizeof(path)))
            record(lab, pid, path, call.data.args[1]);
        else if (errno != ESRCH && errno != EFAULT)
            effects_mark_lost(lab->options.effects, "the arguments of a program could not be read");
    }
    struct seccomp_notif_resp reply = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(lab->target.listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}
