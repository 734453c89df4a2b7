/* How a program that is unsafe on purpose knows that it is in the lab. */
#ifndef COMMON_LAB_MARKER_H
#define COMMON_LAB_MARKER_H

#include <stdbool.h>

/* The lab puts this file in every target's file system. */
#define LAB_MARKER_PATH "/.mcp-assay-lab"

/* True if the marker is there and we are in a user namespace. */
bool lab_marker_present(void);

#endif
