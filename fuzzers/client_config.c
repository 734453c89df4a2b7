/* Client configs, in TOML or JSON.
 * Parser: harness/inspect/toml.c harness/inspect/config.c harness/inspect/package.c */
#include "fuzzers/fuzz.h"
#include "harness/inspect/config.h"
#include "harness/inspect/toml.h"

#include <string.h>

static size_t facts_about(const struct client_config *config, const char *pointer)
{
    size_t count = 0;

    for (size_t i = 0; i < config->fact_count; i++)
        count += strncmp(config->facts[i].pointer, pointer, strlen(pointer)) == 0;
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jsonfile file;
    struct client_config config;

    if (!toml_parse(&file, "f", (const char *)data, size, NULL) &&
        !jsonfile_parse(&file, "f", (const char *)data, size, NULL))
        return 0;
    client_config_read(&config, file.root);
    FUZZ_PROPERTY(!json_at(file.root, "/mcp_servers/s") || facts_about(&config, "/mcp_servers"),
                  436, "an entry is understood or reported, and never dropped");
    for (size_t i = 0; i < config.fact_count; i++)
        FUZZ_PROPERTY(jsonfile_line(&file, config.facts[i].pointer) > 0, 1284,
                      "each fact has a line");
    client_config_free(&config);
    jsonfile_free(&file);
    return 0;
}
