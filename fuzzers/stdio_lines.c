/* The framing of the stdio transport. */
#include "common/mcp/lines.h"
#include "fuzzers/fuzz.h"

#include <string.h>

enum {
    LIMIT = 48
};

static void record(void *log, const char *line, size_t length)
{
    FUZZ_PROPERTY(length <= LIMIT, 770, "no line passes the limit");
    FUZZ_PROPERTY(!line || !memchr(line, '\n', length), 436, "a line holds no second line");
    buf_printf(log, line ? "%zu:" : "too long", length);
    buf_append(log, line, length);
}

static struct buf read_in_pieces(const uint8_t *data, size_t size, size_t piece)
{
    struct line_reader reader = LINE_READER_INIT(LIMIT);
    struct buf log = BUF_UNBOUNDED;

    for (size_t at = 0; at < size; at += piece)
        line_reader_feed(&reader, (const char *)data + at, size - at < piece ? size - at : piece,
                         record, &log);
    line_reader_free(&reader);
    return log;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf whole = read_in_pieces(data, size, size);
    struct buf pieces = read_in_pieces(data, size, 1 + size % 7);

    FUZZ_PROPERTY(whole.length == pieces.length &&
                      memcmp(buf_text(&whole), buf_text(&pieces), whole.length) == 0,
                  436, "lines do not depend on how the bytes arrive");
    buf_free(&whole);
    buf_free(&pieces);
    return 0;
}
