#include "common/strlist.h"
#include "harness/launch/layers.h"

#include <string.h>

char *layer_clean_name(const char *name, size_t length)
{
    char *text = xstrndup(name, length);
    struct strlist parts = {0};
    struct strlist kept = {0};

    strlist_split(&parts, text, "/");
    for (size_t i = 0; i < parts.count; i++) {
        if (strcmp(parts.items[i], ".") != 0)
            strlist_add(&kept, parts.items[i]);
    }
    char *clean = strlist_contains(&kept, "..") ? NULL : strlist_join(&kept, "/");
    strlist_free(&kept);
    strlist_free(&parts);
    free(text);
    return clean;
}
