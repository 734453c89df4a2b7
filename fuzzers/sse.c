/* The framing of server-sent events. */
#include "common/mcp/sse.h"
#include "fuzzers/fuzz.h"

#include <string.h>

enum {
    LIMIT = 96
};

static void record(void *log, const char *type, const char *data, size_t length)
{
    FUZZ_PROPERTY(length <= LIMIT, 770, "no event passes the limit");
    buf_printf(log, "%s %zu:", type, length);
    buf_append(log, data, length);
}

static char *read_in_pieces(const uint8_t *data, size_t size, size_t piece)
{
    struct buf log = BUF_UNBOUNDED;
    struct sse_reader reader;

    sse_reader_init(&reader, LIMIT, record, &log);
    for (size_t at = 0; at < size; at += piece)
        sse_reader_feed(&reader, (const char *)data + at, size - at < piece ? size - at : piece);
    FUZZ_PROPERTY(!strpbrk(buf_text(&reader.last_id), "\r\n"), 113,
                  "an event id, which goes back in a header, holds no line break");
    sse_reader_free(&reader);
    return buf_take(&log);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *whole = read_in_pieces(data, size, size);
    char *pieces = read_in_pieces(data, size, 1 + size % 7);

    FUZZ_PROPERTY(strcmp(whole, pieces) == 0, 436, "events do not depend on how the bytes arrive");
    free(whole);
    free(pieces);
    return 0;
}
