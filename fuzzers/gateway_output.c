/* What an upstream says, on its way to a client.
 * Parser: targets/gateway/output/ */
#include "fuzzers/fuzz.h"
#include "targets/gateway/output/scrub.h"
#include "targets/gateway/wire.h"

#include <string.h>

/* Neither begins with a hex digit, which could also be the end of an escape. */
#define SECRET "SWORDFISH"
#define TOKEN "USERSTOKEN"

static void check_no_secret(json_t *value, bool for_client)
{
    struct buf text = BUF_UNBOUNDED;

    wire_write(&text, value, WIRE_UTF8);
    FUZZ_PROPERTY(!strstr(text.data, SECRET) && !strstr(text.data, TOKEN), 200,
                  "no known secret is passed on");
    for (const char *at = text.data; for_client && (at = strchr(at, '\\')); at += 2)
        FUZZ_PROPERTY(strncmp(at, "\\u001b", 6) != 0, 150, "no escape character reaches a client");
    buf_free(&text);
    json_decref(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct redactor *redactor;
    json_t *value = wire_parse((const char *)data, size, WIRE_LENIENT, NULL);

    if (!redactor) {
        json_t *values = json_pack("[ss]", SECRET, "quoted\"secret");
        json_t *patterns = json_pack("[s]", "ACME-\\d+");

        redactor = redactor_new(values, patterns, NULL);
        json_decref(values);
        json_decref(patterns);
    }
    if (value) {
        check_no_secret(scrub_output(redactor, TOKEN, value), true);
        check_no_secret(scrub_log(redactor, TOKEN, value), false);
    }
    json_decref(value);
    wire_collect();
    return 0;
}
