/* Parser: harness/deploy/file.c harness/deploy/reader.c harness/deploy/identities.c */
#include "fuzzers/fuzz.h"
#include "harness/deploy/deployment.h"

#include <string.h>

static void check_headers(const struct strlist *headers)
{
    for (size_t i = 0; i < headers->count; i++)
        FUZZ_PROPERTY(!strpbrk(headers->items[i], "\r\n"), 113, "a header stays on one line");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    setenv("FUZZ_TOKEN", "fuzz-secret-value", 0);
    struct deployment *deployment = deployment_parse("target.json", (const char *)data, size, NULL);

    if (!deployment)
        return 0;
    check_headers(&deployment->headers);
    for (size_t i = 0; i < deployment->identity_count; i++)
        check_headers(&deployment->identities[i].headers);
    for (size_t i = 0; i < deployment->approval.count; i++)
        FUZZ_PROPERTY(strlist_contains(&deployment->tools, deployment->approval.items[i]), 863,
                      "only a listed tool can be called");
    for (size_t i = 0; i < deployment->origins.count; i++)
        FUZZ_PROPERTY(strncmp(deployment->origins.items[i], "http", strlen("http")) == 0, 918,
                      "only HTTP origins are in scope");
    FUZZ_PROPERTY(!deployment_allows(deployment, "tools/call", NULL), 863,
                  "a call that names no tool is refused");
    deployment_free(deployment);
    return 0;
}
