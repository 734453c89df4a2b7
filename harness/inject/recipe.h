/* The keys of a check that belong to the inject driver, compiled. */
#ifndef HARNESS_INJECT_RECIPE_H
#define HARNESS_INJECT_RECIPE_H

#include "harness/checks/check.h"
#include "harness/inject/registry.h"
#include "harness/inject/template.h"

#define RECIPE_MAX_GROUPS 32
#define RECIPE_MAX_PAYLOADS 1000

struct evidence_rule {
    char *name;
    const char *written; /* the argument, unexpanded */
    struct text_template *argument;
    struct offer offer; /* once bound, empty if this scan cannot see such evidence */
};

/* Payloads that the same evidence proves. */
struct group {
    const char *proves;
    bool is_gate; /* it is the check's "when" */
    struct evidence_rule *rules;
    size_t rule_count;
};

/* How many of a check's payloads go to a slot. */
enum depth {
    DEPTH_FIRST, /* only the first that this scan can send */
    DEPTH_LEADS, /* the first of each group, for every item of its "each" */
    DEPTH_ALL,
};

struct payload {
    const struct group *group;
    struct text_template *value;
    struct text_template *with; /* for a second slot, or NULL */
    enum depth depth;           /* the least at which it is sent */
    /* Set by recipe_bind. */
    const char *missing;
    struct template_traits traits;
};

struct recipe {
    struct group groups[RECIPE_MAX_GROUPS]; /* a gate comes first */
    size_t group_count;
    struct payload *payloads;
    size_t payload_count;
    struct text_template **templates; /* owns them all */
    size_t template_count;
    const json_t *subsumed_by;
    bool capability;
    bool after_scouts;
};

/* These are the driver's `fields`, `load`, `unload` and `explain`. */
extern const struct field recipe_fields[];
bool recipe_load(struct check *check, struct jsonfile *file, struct error *error);
void recipe_unload(void *compiled);
void recipe_explain(const struct check *check, struct buf *out);

/* Works out which payloads this scan can send. Returns NULL if some can, else what is missing. */
const char *recipe_bind(struct recipe *recipe, const struct scan *scan);

#endif
