/* The keys of a check that belong to the fetch driver, compiled (docs/network-checks.md). */
#ifndef HARNESS_FETCH_LURES_H
#define HARNESS_FETCH_LURES_H

#include "harness/checks/check.h"
#include "harness/fetch/proof.h"
#include "harness/inject/template.h"

/* What a parameter must have been seen to do, for a payload to be worth sending to it. */
enum use {
    USE_URL,   /* it fetched a URL or a host, or looks as if it would */
    USE_SITE,  /* it did fetch one */
    USE_PATH,  /* and asked for the path that it was given, so it can be redirected */
    USE_HOST,  /* it takes a host and leaves out any path */
    USE_PIECE, /* it ends up somewhere in a request to the target's own upstream */
    USE_COUNT,
};

struct lure {
    struct text_template *value;
    enum use use;
    /* The lures of one group prove nothing if its contrast, which lacks the trick, works too. */
    size_t group;
    bool is_contrast;
    const char *missing; /* set by lures_bind */
};

struct lures {
    const struct proof *proof;
    bool suspected;
    struct lure *items; /* a group's contrast comes before its other lures */
    size_t count;
    struct text_template **templates; /* owns them all */
    size_t template_count;
};

/* The driver's `fields`, `load`, `unload` and `explain`. */
extern const struct field lures_fields[];
bool lures_load(struct check *check, struct jsonfile *file, struct error *error);
void lures_unload(void *compiled);
void lures_explain(const struct check *check, struct buf *out);

/* Works out which lures this scan can send. Returns NULL if some can, else what is missing. */
const char *lures_bind(struct lures *lures, const struct scan *scan);

#endif
