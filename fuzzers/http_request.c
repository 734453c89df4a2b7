/* HTTP requests, as the gateway and the egress proxy frame them.
 * Parser: targets/http/parser.c */
#include "fuzzers/fuzz.h"
#include "targets/http/parser.h"

#include <string.h>

enum {
    MAX_BODY = 64
};

static void note(const struct incoming *request, struct buf *seen)
{
    const char *length = incoming_header(request, "content-length");

    FUZZ_PROPERTY(!length || !incoming_header(request, "transfer-encoding"), 444,
                  "an accepted request is framed in one way only");
    FUZZ_PROPERTY(!length || strtoull(length, NULL, 10) == request->body.length, 444,
                  "a body is as long as its header says");
    FUZZ_PROPERTY(request->body_length <= MAX_BODY, 770, "an accepted body is within the limit");
    for (size_t i = 0; i < request->header_count; i++) {
        FUZZ_PROPERTY(!strpbrk(incoming_name_at(request, i), "\r\n :") &&
                          !strpbrk(incoming_value_at(request, i), "\r\n"),
                      113, "a header cannot become two");
        buf_printf(seen, "%s: %s\n", incoming_name_at(request, i), incoming_value_at(request, i));
    }
    buf_printf(seen, "%s %zu\n", incoming_target(request), request->body.length);
}

/* False if the stream was refused. */
static bool read_stream(const char *bytes, size_t size, size_t piece, struct buf *seen)
{
    enum incoming_step step = INCOMING_MORE;
    struct incoming request;

    incoming_init(&request, MAX_BODY);
    for (size_t at = 0, used; at < size && step != INCOMING_REFUSED; at += used) {
        step = incoming_feed(&request, bytes + at, size - at < piece ? size - at : piece, &used);
        if (step == INCOMING_COMPLETE) {
            note(&request, seen);
            incoming_reset(&request);
        }
    }
    incoming_free(&request);
    return step != INCOMING_REFUSED;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf whole = BUF_UNBOUNDED;
    struct buf split = BUF_UNBOUNDED;
    bool accepted = read_stream((const char *)data, size, size, &whole);

    if (read_stream((const char *)data, size, 1, &split) && accepted)
        FUZZ_PROPERTY(strcmp(buf_text(&whole), buf_text(&split)) == 0, 444,
                      "requests read the same however their bytes arrive");
    buf_free(&whole);
    buf_free(&split);
    return 0;
}
