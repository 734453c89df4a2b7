/* Where clients look for their configs. */
#ifndef HARNESS_INSPECT_PLACES_H
#define HARNESS_INSPECT_PLACES_H

#include <stdbool.h>

enum config_place {
    PLACE_NONE,    /* no client reads a file of this name */
    PLACE_USER,    /* the user's or the machine's own settings */
    PLACE_PROJECT, /* it comes with a repository */
};

enum config_place config_place_of(const char *path);

#endif
