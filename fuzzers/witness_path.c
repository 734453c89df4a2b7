/* The paths that ask a test host for a redirect.
 * Parser: harness/witness/redirect.c */
#include "common/text.h"
#include "fuzzers/fuzz.h"
#include "harness/client/http.h"
#include "harness/witness/network.h"
#include "harness/witness/redirect.h"

#include <string.h>

static bool is_own(const struct hosts *hosts, char *origin)
{
    char *host = strstr(origin, "://") + 3;
    struct address address;

    *strrchr(host, ':') = '\0';
    for (int i = 0; address_parse(host, &address) && i < ROLE_COUNT; i++) {
        if (address_equal(&hosts->addresses[i], &address))
            return true;
    }
    return text_ends_with(host, "." NETWORK_ZONE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hosts hosts = hosts_of_lab();
    char *path = xstrndup((const char *)data, size);
    struct buf location = BUF_UNBOUNDED;

    if (redirect_for(&hosts, &(struct visit){path, NETWORK_OUTSIDE_NAME, size % 2}, &location) &&
        !text_starts_with(buf_text(&location), "file:///lab/")) {
        char *url = http_resolve_url("http://" NETWORK_OUTSIDE_NAME "/", buf_text(&location));
        char *origin = url ? http_origin(url) : NULL;
        FUZZ_PROPERTY(!strpbrk(buf_text(&location), "\r\n"), 113, "a Location is one line");
        FUZZ_PROPERTY(!origin || is_own(&hosts, origin), 601,
                      "a redirect leads to one of the witness's own hosts");
        free(origin);
        free(url);
    }
    buf_free(&location);
    free(path);
    return 0;
}
