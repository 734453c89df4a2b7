/* A guest image from scripts/build-guest: a folder that holds `kernel` and `initrd`, and is named
 * sha256-DIGEST after the two together. Naming the folder in a config therefore pins them. */
#ifndef TARGETS_EXECUTOR_IMAGE_H
#define TARGETS_EXECUTOR_IMAGE_H

#include "common/buf.h"
#include "common/error.h"

struct image {
    struct buf kernel;
    struct buf initrd;
};

/* Verifies the bytes that it read, then adds the agent to the initrd as /init, so that an image
 * outlasts a new build. Free the image either way. */
bool image_load(struct image *image, const char *folder, const char *agent, struct error *error);
void image_free(struct image *image);

#endif
