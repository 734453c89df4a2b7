/* What a sandbox provider sends back for a command. Each input goes to every provider's parser.
 * Parser: targets/executor/remote/streams.c */
#include "fuzzers/fuzz.h"
#include "targets/executor/remote/streams.h"

static struct transcript read_stream(stream_reader *read, const uint8_t *data, size_t size)
{
    struct transcript transcript = {BUF_UNBOUNDED, BUF_UNBOUNDED};

    read((const char *)data, size, &transcript);
    FUZZ_PROPERTY(transcript.output.length + transcript.errors.length <= size, 409,
                  "output is no longer than its stream");
    buf_free(&transcript.output);
    buf_free(&transcript.errors);
    return transcript;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    stream_reader *const readers[] = {stream_read_connect, stream_read_lines, stream_read_events,
                                      stream_read_object};

    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct transcript whole = read_stream(readers[i], data, size);
        struct transcript cut = read_stream(readers[i], data, size / 2);

        FUZZ_PROPERTY(!cut.exited || !whole.exited || cut.exit_code == whole.exit_code, 436,
                      "nothing after a command's result changes it");
    }
    return 0;
}
