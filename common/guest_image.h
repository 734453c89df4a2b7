/* Where the microVM's image is. The lab has to show it, and the executor boots it. */
#ifndef COMMON_GUEST_IMAGE_H
#define COMMON_GUEST_IMAGE_H

#include "common/error.h"

/* The real path of `folder`, or for NULL of the image that scripts/build-guest made last. */
char *guest_image_find(const char *folder, struct error *error);

#endif
