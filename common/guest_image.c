#include "common/guest_image.h"

#include <stdlib.h>

static char *default_folder(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");

    return cache && *cache ? xasprintf("%s/mcp-assay/guest/current", cache)
                           : xasprintf("%s/.cache/mcp-assay/guest/current", home ? home : "");
}

char *guest_image_find(const char *folder, struct error *error)
{
    char *named = folder ? xstrdup(folder) : default_folder();
    char *real = realpath(named, NULL);

    if (!real)
        error_set(error,
                  "there is no guest image at %s; scripts/build-guest (installed: "
                  "assay-build-guest) makes one",
                  named);
    free(named);
    return real;
}
