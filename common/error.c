#include "common/error.h"

#include "common/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void compose(struct error *error, const char *cause, const char *format, va_list arguments)
{
    int saved_errno = errno;
    char *lead = xvasprintf(format, arguments);
    char *whole = cause ? xasprintf("%s: %s", lead, cause) : xstrdup(lead);
    char *fitted = text_shorten(whole, sizeof(error->text) - 1);

    snprintf(error->text, sizeof(error->text), "%s", fitted);
    free(fitted);
    free(whole);
    free(lead);
    errno = saved_errno;
}

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (error)
        compose(error, NULL, format, arguments);
    va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (error)
        compose(error, strerror(errno), format, arguments);
    va_end(arguments);
}

void error_add_context(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (error)
        compose(error, error->text, format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);

    /* Later lines are indented, so that foreign text cannot pass for a message of ours. */
    char *printable = text_printable_lines(text);
    char *indented = text_replace(printable, "\n", "\n  ");

    fprintf(stderr, "%s: %s\n", program_invocation_short_name, indented);
    free(indented);
    free(printable);
    free(text);
}
