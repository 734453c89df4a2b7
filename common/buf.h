/* A byte buffer with a ceiling, always followed by a NUL. An append that does not fit adds nothing
 * and sets `overflowed`, so a series of appends needs one test at its end. */
#ifndef COMMON_BUF_H
#define COMMON_BUF_H

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>

struct buf {
    char *data;
    size_t length;
    size_t capacity;
    size_t limit;
    bool overflowed;
};

#define BUF_INIT(max) ((struct buf){.limit = (max)})
/* For a result whose size follows from an input that is already in memory. */
#define BUF_UNBOUNDED BUF_INIT(SIZE_MAX / 2)

bool buf_append(struct buf *buf, const void *bytes, size_t length);
bool buf_append_text(struct buf *buf, const char *text);
bool buf_append_char(struct buf *buf, char character);
PRINTF_LIKE(2) bool buf_printf(struct buf *buf, const char *format, ...);
/* Appends, dropping the oldest bytes to stay within the limit. */
void buf_append_tail(struct buf *buf, const void *bytes, size_t length);

/* The content; "" for an empty buffer. */
const char *buf_text(const struct buf *buf);
/* Drops bytes from the front. */
void buf_consume(struct buf *buf, size_t length);
void buf_truncate(struct buf *buf, size_t length);
/* Empties the buffer and clears `overflowed`, keeping its memory. */
void buf_reset(struct buf *buf);
/* Hands the content to the caller and leaves the buffer empty. */
NEVER_NULL char *buf_take(struct buf *buf);
/* Wipes and frees the content. The buffer can be used again. */
void buf_free(struct buf *buf);

#endif
