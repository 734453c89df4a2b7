/* What a link offers: one of its lists, fetched whole, screened, and ready for look-ups. */
#ifndef TARGETS_GATEWAY_UPSTREAM_CATALOG_H
#define TARGETS_GATEWAY_UPSTREAM_CATALOG_H

#include "targets/gateway/config/config.h"
#include "targets/gateway/upstream/pending.h"
#include "targets/gateway/waiter.h"

enum {
    CATALOG_MAX_BYTES = 16 << 20
};

struct list_names {
    const char *method, *member, *key, *capability, *changed, *filter;
};

extern const struct list_names list_names[LIST_KINDS];

struct definition {
    struct table_entry entry;
    size_t references;
    json_t *json; /* as clients see it */
    struct schema *input, *output;
    bool mirrors_parameters;
};

struct catalog {
    struct link *link;
    enum list_kind kind;
    json_t *listed;       /* the definitions' JSON, in the upstream's order */
    struct table by_name; /* tools and prompts only */
    int64_t loaded_at;
    bool stale;
    json_t *reported; /* flags by name, so that each listing does not log them again */

    json_t *incoming; /* not NULL while loading */
    size_t pages, bytes;
    bool reloaded;
    struct pending pending;
    struct waiters waiters;
};

void catalog_init(struct catalog *catalog, struct link *link, enum list_kind kind);
void catalog_free(struct catalog *catalog);

/* Fetches the list, or joins a fetch under way, and wakes the waiter, which may be NULL. */
void catalog_refresh(struct catalog *catalog, struct waiter *waiter);

/* Whether a call of `name` can be judged without fetching the list again. */
bool catalog_can_judge(const struct catalog *catalog, const char *name, int64_t now);
struct definition *catalog_find(const struct catalog *catalog, const char *name);

/* Both accept NULL. */
struct definition *definition_hold(struct definition *definition);
void definition_release(struct definition *definition);

#endif
