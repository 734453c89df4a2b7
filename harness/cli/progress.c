#include "harness/cli/progress.h"

#include "common/clock.h"
#include "common/text.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
/* A label too long for the line is cut by the terminal instead of wrapped. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

enum {
    BAR_WIDTH = 24,
    REDRAW_MS = 80,
    USUAL_COLUMNS = 80,
};

struct terminal_style progress_style(int fd)
{
    struct winsize size = {0};
    const char *no_colour = getenv("NO_COLOR");

    if (!isatty(fd) || text_equal(getenv("TERM"), "dumb"))
        return (struct terminal_style){0};
    ioctl(fd, TIOCGWINSZ, &size);
    return (struct terminal_style){.colour = !no_colour || !*no_colour,
                                   .columns = size.ws_col ? size.ws_col : USUAL_COLUMNS};
}

static bool redraws(void)
{
    return progress_style(STDERR_FILENO).columns > 0;
}

static void print_line(int fd, const char *format, va_list arguments)
{
    char *text = xvasprintf(format, arguments);
    char *line = text_printable(text);

    dprintf(fd, "%s%s\n", progress_style(fd).columns > 0 ? CLEAR_LINE : "", line);
    free(line);
    free(text);
}

void progress_stage(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(STDERR_FILENO, format, arguments);
    va_end(arguments);
}

void progress_print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(STDOUT_FILENO, format, arguments);
    va_end(arguments);
}

void progress_step(size_t done, size_t total, const char *label)
{
    static _Atomic int64_t next_redraw;
    int64_t now = clock_ms();

    if (now < next_redraw || total == 0)
        return;
    next_redraw = now + REDRAW_MS;
    if (!redraws())
        return;

    struct buf bar = BUF_UNBOUNDED;
    char *shown = text_printable(label ? label : "");

    for (size_t cell = 0; cell < BAR_WIDTH; cell++)
        buf_append_text(&bar, cell * total < done * BAR_WIDTH ? "█" : "░");
    dprintf(STDERR_FILENO, CLEAR_LINE WRAP_OFF "%s %3zu%%  %s" WRAP_ON, buf_text(&bar),
            done < total ? done * 100 / total : 100, shown);
    buf_free(&bar);
    free(shown);
}

void progress_end(void)
{
    if (redraws())
        dprintf(STDERR_FILENO, CLEAR_LINE);
}
