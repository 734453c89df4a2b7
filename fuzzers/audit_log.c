/* A line of the gateway's audit log.
 * Parser: targets/gateway/audit/chain.c */
#include "fuzzers/fuzz.h"
#include "targets/gateway/audit/chain.h"

static bool follows(const char *line, size_t length)
{
    struct chain chain;
    bool ok = chain_init(&chain, NULL, NULL) && chain_follow(&chain, line, length, NULL);

    chain_free(&chain);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf line = BUF_UNBOUNDED;
    struct chain chain;

    FUZZ_PROPERTY(!follows((const char *)data, size) ||
                      chain_is_torn_record((const char *)data, size / 2),
                  354, "half a record is known for one");
    chain_init(&chain, NULL, NULL);

    const struct chain_head start = chain.head;

    buf_append_text(&line, CHAIN_RECORD_START "1,");
    buf_append(&line, data, size);
    chain_seal(&chain, &line, 0);

    size_t length = line.length - 1;

    FUZZ_PROPERTY(follows(line.data, length), 354, "a record verifies as it was written");
    if (chain_use_key(&chain, data, size, NULL)) {
        chain.head = start;
        FUZZ_PROPERTY(!chain_follow(&chain, line.data, length, NULL), 345,
                      "a keyed chain takes no record that was made without the key");
    }
    line.data[(size > 0 ? data[0] * (size + 1) : 0) % length] ^= 1;
    FUZZ_PROPERTY(!follows(line.data, length), 354, "an altered record does not verify");
    chain_free(&chain);
    buf_free(&line);
    return 0;
}
