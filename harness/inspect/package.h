/* The packages and images that a command line would fetch. */
#ifndef HARNESS_INSPECT_PACKAGE_H
#define HARNESS_INSPECT_PACKAGE_H

#include "common/strlist.h"

/* Adds "npm SPEC", "pypi SPEC" or "image SPEC" for each runner in `line`, within a shell's too. */
void package_find(const char *line, struct strlist *packages);

#endif
