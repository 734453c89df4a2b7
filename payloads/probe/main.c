#include "payloads/probe/probe.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Visible outside this file, or the compiler could take its first value for its only one. */
char probe_settings[PROBE_SETTINGS_SIZE] = PROBE_SETTINGS_MARK;

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"files", step_files},   {"reach", step_reach}, {"leave", step_leave},
    {"recall", step_recall}, {"state", step_state}, {"machine", step_machine},
    {"calls", step_calls},
};

const char *setting_next(const char *key, const char *previous)
{
    size_t length = strlen(key);
    const char *entry = previous ? previous + strlen(previous) + 1 : probe_settings;

    for (; *entry; entry += strlen(entry) + 1)
        if (strncmp(entry, key, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}

const char *probe_tag(void)
{
    return setting_next("tag", NULL);
}

void record(const char *key, const char *format, ...)
{
    char value[PROBE_VALUE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(value, sizeof(value), format, arguments);
    va_end(arguments);
    for (char *c = value; *c; c++)
        *c = probe_character(*c);
    dprintf(STDOUT_FILENO, "[[%s %s=%s]]\n", probe_tag(), key, value);
}

bool read_text(int folder, const char *path, char *text, size_t size)
{
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;

    size_t length = 0;
    ssize_t got;
    while (length < size - 1 && (got = read(fd, text + length, size - 1 - length)) > 0)
        length += (size_t)got;
    close(fd);
    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return length > 0;
}

void each_process(void (*visit)(const char *pid, const char *name))
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return;

    for (const struct dirent *entry; (entry = readdir(proc));) {
        char path[PATH_MAX], name[32];
        snprintf(path, sizeof(path), "/proc/%s/comm", entry->d_name);
        if (isdigit((unsigned char)entry->d_name[0]) &&
            read_text(AT_FDCWD, path, name, sizeof(name)))
            visit(entry->d_name, name);
    }
    closedir(proc);
}

int main(void)
{
    if (!probe_tag()) {
        fputs("This probe has no settings. Run it through `mcp-assay sandbox`.\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    FOR_EACH_SETTING (name, "step")
        for (size_t i = 0; i < COUNT_OF(steps); i++)
            if (strcmp(name, steps[i].name) == 0) {
                steps[i].run();
                record("done", "%s", name);
            }
    return 0;
}
