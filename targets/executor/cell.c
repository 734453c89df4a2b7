/* Starts and ends one sandbox of a local back end. */
#include "common/file.h"
#include "targets/executor/isolation.h"
#include "targets/executor/jail.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAST_WORDS_SIZE = 700
};

/* The first line of stderr names the cause; what follows is usually its consequence. */
static void explain(struct sandbox *sandbox, struct error *error)
{
    const struct cell *cell = sandbox->state;
    struct error summary = *error;
    char words[LAST_WORDS_SIZE];
    ssize_t length = read(cell->process.errors, words, sizeof(words) - 1);

    if (length <= 0)
        return;
    words[length] = '\0';
    words[strcspn(words, "\r\n")] = '\0';
    error_set(error, "%s: %s", summary.text, words);
}

static bool send_arguments(int fd, const struct strlist *arguments)
{
    struct buf text = BUF_UNBOUNDED;

    for (size_t i = 0; i < arguments->count; i++)
        buf_append(&text, arguments->items[i], strlen(arguments->items[i]) + 1);

    bool sent = fd_write_all(fd, text.data, text.length);

    buf_free(&text);
    return sent;
}

/* Opened anew, since a duplicate would share its position with every other sandbox. */
static int reopen(int fd)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Bubblewrap does nothing until it has its arguments, and gets them once the janitor knows it. */
static bool launch(const struct jail *jail, struct process *process, struct error *error)
{
    struct strlist argv = {0};
    int passed[1 + JAIL_MAX_FILES] = {-1, -1, -1};
    int arguments[2] = {-1, -1};
    bool ok = pipe2(arguments, O_CLOEXEC) == 0;

    passed[0] = arguments[0];
    for (size_t i = 0; ok && i < jail->file_count; i++)
        ok = (passed[1 + i] = reopen(jail->files[i])) >= 0;
    if (!ok) {
        error_set_errno(error, "cannot start a sandbox");
        goto out;
    }
    strlist_add_all(&argv, jail->program, "--args", "3", "--", NULL);
    strlist_extend(&argv, jail->command.items);
    ok = process_start(process,
                       &(struct process_spec){.argv = argv.items,
                                              .environment = (char *[]){NULL},
                                              .input = STREAM_SOCKET,
                                              .output = STREAM_PIPE, /* runsc changes its owner */
                                              .errors = STREAM_PIPE,
                                              .passed_fds = passed,
                                              .passed_count = 1 + jail->file_count},
                       error);
    fd_close(&passed[0]);
    if (ok && !(janitor_watch(&jail->janitor, process->pid) &&
                send_arguments(arguments[1], &jail->arguments)))
        ok = fail_errno(error, "cannot hand a sandbox to bwrap and the janitor");
out:
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        fd_close(&passed[i]);
    fd_close(&arguments[1]);
    strlist_free(&argv);
    return ok;
}

void jail_create(struct sandbox *sandbox)
{
    const struct jail *jail = sandbox->backend_state;
    struct cell *cell = sandbox->state;
    struct error error;

    cell->process = PROCESS_INIT;
    if (!launch(jail, &cell->process, &error)) {
        sandbox_step_done(sandbox, &error);
        return;
    }
    cell->guest = (struct guest){.sandbox = sandbox,
                                 .workspace = jail->options->workspace,
                                 .filter = &jail->filter,
                                 .explain = explain};
    guest_attach(&cell->guest, bufferevent_socket_new(jail->options->base, cell->process.input,
                                                      BEV_OPT_CLOSE_ON_FREE));
    cell->process.input = -1;
}

void jail_run(struct sandbox *sandbox)
{
    guest_run(&((struct cell *)sandbox->state)->guest);
}

static void on_child_signal(evutil_socket_t signal_number, short what, void *context)
{
    struct sandbox *sandbox = context;
    const struct jail *jail = sandbox->backend_state;
    struct cell *cell = sandbox->state;
    pid_t reaped;

    (void)signal_number, (void)what;
    while ((reaped = waitpid(-cell->process.pid, NULL, WNOHANG)) > 0)
        continue;
    if (reaped == 0)
        return;
    janitor_forget(&jail->janitor, cell->process.pid);
    process_stop(&cell->process, 0); /* also reaps one that died before it led a group */
    event_free(cell->child_signal);
    sandbox_destroyed(sandbox, NULL);
}

void jail_destroy(struct sandbox *sandbox)
{
    const struct jail *jail = sandbox->backend_state;
    struct cell *cell = sandbox->state;

    guest_detach(&cell->guest);
    if (cell->process.pid <= 0 || cell->process.ended) {
        sandbox_destroyed(sandbox, NULL);
        return;
    }
    cell->child_signal = evsignal_new(jail->options->base, SIGCHLD, on_child_signal, sandbox);
    if (!cell->child_signal || evsignal_add(cell->child_signal, NULL) != 0)
        abort();
    isolation_kill(cell->process.pid);
    on_child_signal(SIGCHLD, EV_SIGNAL, sandbox);
}
