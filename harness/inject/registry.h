/* Finds variables and kinds of evidence among the sources. */
#ifndef HARNESS_INJECT_REGISTRY_H
#define HARNESS_INJECT_REGISTRY_H

#include "common/error.h"
#include "harness/inject/source.h"

/* Ends with NULL. */
extern const struct inject_source *const inject_sources[];

enum name_kind {
    NAME_VARIABLE,
    NAME_EVIDENCE,
};

/* One source's offer of a name: `variable` or `evidence`, by its kind. */
struct offer {
    const struct inject_variable *variable;
    const struct inject_evidence *evidence;
};

/* At load time: the first offer that takes the argument. */
bool registry_find(enum name_kind kind, const char *name, const char *argument, struct offer *offer,
                   struct error *error);
/* The first offer that this scan can use. Returns NULL, or what the user must set up. */
const char *registry_choose(enum name_kind kind, const char *name, const char *argument,
                            const struct scan *scan, struct offer *offer);

#endif
