/* Allocation that never returns NULL. Running out of memory ends the process, so it cannot turn
 * a refusal into an approval; what a peer can make us allocate is capped before it gets here. */
#ifndef COMMON_ALLOC_H
#define COMMON_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *memory, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1) char *xasprintf(const char *format, ...);
NEVER_NULL char *xvasprintf(const char *format, va_list arguments);

/* Makes room for one more element, zeroed, in an array that only this function has grown. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t size);

/* Appends a zeroed element and gives a pointer to it, valid until the next append. */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = array_grow((items), (count), sizeof(*(items))), &(items)[(count)++])

#endif
