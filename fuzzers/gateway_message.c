/* A client's message, as the gateway judges and forwards it.
 * Parser: targets/gateway/wire.c targets/gateway/mcp/envelope.c */
#include "fuzzers/fuzz.h"
#include "targets/gateway/mcp/envelope.h"
#include "targets/gateway/wire.h"

#include <string.h>

static void check_forwarded(const json_t *judged, enum wire_charset charset)
{
    struct buf text = BUF_UNBOUNDED;

    wire_write(&text, judged, charset);

    json_t *forwarded = wire_parse(text.data, text.length, WIRE_STRICT, NULL);

    FUZZ_PROPERTY(json_equal(judged, forwarded), 436,
                  "the message that the gateway judged is the message it forwards");
    FUZZ_PROPERTY(strcspn(text.data, "\r\n") == text.length, 93,
                  "a message is forwarded as one line");
    json_decref(forwarded);
    buf_free(&text);
}

static void check_no_twin(const json_t *message)
{
    const char *key;
    json_t *value;

    json_object_foreach (json_object_get(message, "params"), key, value)
        FUZZ_PROPERTY(strcasecmp(key, "name") != 0 || strcmp(key, "name") == 0, 178,
                      "an accepted call names its tool under one spelling only");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    json_t *judged = wire_parse(text, size, WIRE_STRICT, NULL);
    json_t *reply = wire_parse(text, size, WIRE_LENIENT, NULL);
    json_t *plain = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    char digest[WIRE_DIGEST_SIZE];

    FUZZ_PROPERTY(!judged || !plain || json_equal(judged, plain), 436,
                  "the gateway reads a message as a plain parser does");
    if (judged) {
        check_forwarded(judged, WIRE_UTF8);
        wire_digest(judged, digest);
    }
    if (reply)
        check_forwarded(reply, WIRE_ASCII);
    if (envelope_check(judged, NULL) == ENVELOPE_REQUEST)
        check_no_twin(judged);
    json_decref(judged);
    json_decref(reply);
    json_decref(plain);
    wire_collect();
    return 0;
}
