/* JSON-RPC messages from a target, as the harness reads them. */
#include "harness/client/message.h"
#include "fuzzers/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *strict = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    json_t *message = message_parse((const char *)data, size);

    FUZZ_PROPERTY(!strict || json_equal(strict, message), 436,
                  "a well-formed message is read unchanged");
    FUZZ_PROPERTY(message_kind_of(message) != MESSAGE_RESPONSE || !json_get_text(message, "method"),
                  436, "a request is never taken for a response");
    json_decref(message);
    json_decref(strict);
    return 0;
}
