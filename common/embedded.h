/* Files compiled into the program by assay_embed (cmake/Generated.cmake). */
#ifndef COMMON_EMBEDDED_H
#define COMMON_EMBEDDED_H

#include <stddef.h>

/* A table is sorted by name and ends with a NULL name. `data` is followed by a NUL. */
struct embedded_file {
    const char *name;
    const char *data;
    size_t length;
};

const struct embedded_file *embedded_find(const struct embedded_file *files, const char *name);

#endif
