/* The gateway's configuration.
 * Parser: targets/gateway/config/ */
#include "common/json.h"
#include "fuzzers/fuzz.h"
#include "targets/gateway/config/reader.h"

#include <string.h>

/* The reader would open that file. */
static bool names_token_file(const uint8_t *data, size_t size)
{
    struct jsonfile file = {0};
    bool named = false;
    json_t *token;
    size_t i;

    if (jsonfile_parse(&file, "fuzz.json", (const char *)data, size, NULL))
        json_array_foreach (json_at(file.root, "/auth/tokens"), i, token)
            named = named || json_object_get(token, "tokenFile");
    jsonfile_free(&file);
    return named;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config config;
    struct error error;

    if (names_token_file(data, size))
        return 0;
    setenv("FUZZ_TOKEN", "0123456789abcdef", 1);
    setenv("FUZZ_EMPTY", "", 1);
    if (gateway_config_parse(&config, "fuzz.json", (const char *)data, size, &error)) {
        FUZZ_PROPERTY(config.token_count > 0 || config.jwt.issuer, 306,
                      "an accepted config has authentication");
        FUZZ_PROPERTY(address_is_loopback(config.listen.address) ||
                          config.listen.certificate_file ||
                          json_is_true(json_at(config.file.root, "/listen/behindTlsProxy")),
                      319, "an accepted config takes no token over a plain network");
        for (size_t i = 0; i < config.token_count; i++)
            FUZZ_PROPERTY(strlen(config.tokens[i].token) >= 16, 521,
                          "an accepted token is not short");
    }
    gateway_config_free(&config);
    return 0;
}
