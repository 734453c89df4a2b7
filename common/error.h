/* Why something failed, as a sentence for the user. Every function here returns false, so that
 * a caller can write `return fail(error, ...)`, and accepts a NULL error. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include "common/alloc.h"

#include <stdbool.h>

struct error {
    char text[1024];
};

PRINTF_LIKE(2) void error_set(struct error *error, const char *format, ...);
PRINTF_LIKE(2) void error_set_errno(struct error *error, const char *format, ...);
PRINTF_LIKE(2) void error_add_context(struct error *error, const char *format, ...);

static inline bool error_false(void)
{
    return false;
}

#define fail(...) (error_set(__VA_ARGS__), error_false())
/* Appends ": " and the text of errno. */
#define fail_errno(...) (error_set_errno(__VA_ARGS__), error_false())
/* Puts "CONTEXT: " before the cause that the error already holds. */
#define fail_within(...) (error_add_context(__VA_ARGS__), error_false())

/* Prints "PROGRAM: TEXT" to stderr, with control characters made visible. */
PRINTF_LIKE(1) void complain(const char *format, ...);

#endif
