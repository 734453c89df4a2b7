/* Flawed builds: naive versions of single defences, linked only into PROGRAM-flawed.
 *
 *     FLAW(prefix_root, "prefix-root", "path-traversal", "The root is compared as a prefix.");
 *     FLAW_REPLACES(root_open);
 *
 *     int __wrap_root_open(const char *path)
 *     {
 *         return flaw_active(&prefix_root) ? open_by_prefix(path) : __real_root_open(path);
 *     }
 *
 * ASSAY_FLAW names the one active flaw. `PROGRAM-flawed --list-flaws` prints name, class, summary
 * and tool with tabs between; for anything else the program refuses to start outside the lab. */
#ifndef TARGETS_FLAWED_FLAW_H
#define TARGETS_FLAWED_FLAW_H

#include <stdbool.h>

struct flaw {
    const char *name;
    const char *class_name;
    const char *summary;
    const char *tool; /* optional, after the summary: the lab then tests no other */
};

#define FLAW(variable, name, class_name, ...)                                                      \
    static const struct flaw variable = {name, class_name, __VA_ARGS__};                           \
    static const struct flaw *const variable##_entry                                               \
        __attribute__((used, section("assay_flaws"))) = &(variable)

#define FLAW_REPLACES(function) __typeof__(function) __real_##function, __wrap_##function

bool flaw_active(const struct flaw *flaw);

#endif
