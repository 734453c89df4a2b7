/* Reads a stream of server-sent events. */
#ifndef COMMON_MCP_SSE_H
#define COMMON_MCP_SSE_H

#include "common/mcp/lines.h"

#include <stdint.h>

/* `type` is "message" unless the event names another. `data` is followed by a NUL. */
typedef void sse_handler(void *context, const char *type, const char *data, size_t length);

struct sse_reader {
    struct line_reader lines;
    struct buf type;
    struct buf data;
    struct buf last_id;
    int64_t retry_ms; /* -1 until the stream gives one */
    bool started;
    bool after_cr;
    bool overflowed;
    sse_handler *handler;
    void *context;
};

void sse_reader_init(struct sse_reader *reader, size_t limit, sse_handler *handler, void *context);
/* False once an event has passed the limit; nothing more is delivered then. */
bool sse_reader_feed(struct sse_reader *reader, const char *bytes, size_t length);
void sse_reader_free(struct sse_reader *reader);

#endif
