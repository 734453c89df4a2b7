/* Parser: harness/launch/layer_name.c */
#include "fuzzers/fuzz.h"
#include "harness/launch/layers.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *name = layer_clean_name((const char *)data, size);
    char *framed = xasprintf("/%s/", name ? name : "");

    FUZZ_PROPERTY(!strstr(framed, "/../"), 22, "an entry of an image stays below its root");
    FUZZ_PROPERTY(!name || name[0] != '/', 36, "an entry's name is relative");
    free(framed);
    free(name);
    return 0;
}
