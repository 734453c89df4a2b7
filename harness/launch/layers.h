/* Unpacks tar archives that nobody vouches for, as the layers of a container image. */
#ifndef HARNESS_LAUNCH_LAYERS_H
#define HARNESS_LAUNCH_LAYERS_H

#include "common/error.h"

#include <stdint.h>

/* What is left to spend, over all the archives of one image. */
struct layer_budget {
    int64_t bytes;
    int64_t entries;
};
#define LAYER_BUDGET ((struct layer_budget){16LL << 30, 2000000})

/* An entry's name as a plain relative path, allocated: "" for the top itself, and NULL if it has a
 * ".." in it. */
char *layer_clean_name(const char *name, size_t length);

/* Applies a tar file, compressed or not, to `root`, whose path must hold no link. Nothing is
 * written or removed through a link. Devices, owners and set-id bits are left out. */
bool layer_apply(const char *path, const char *root, struct layer_budget *budget,
                 struct error *error);

#endif
