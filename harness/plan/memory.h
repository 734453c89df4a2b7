/* Values that replies have shown and calls have created, for the calls that come later. */
#ifndef HARNESS_PLAN_MEMORY_H
#define HARNESS_PLAN_MEMORY_H

#include "harness/plan/param.h"

/* Each maps words such as "note id" to a few values, oldest first. */
struct plan_memory {
    json_t *seen;
    json_t *made;       /* by our own calls: all that may be changed outside a lab */
    json_t *roots;      /* folders that the target says it allows, each with its slash */
    char *style;        /* what came before the name in the first path that worked */
    size_t weight;      /* the values that all calls hold, which is what costs memory */
    unsigned last_name; /* numbers the fresh names */
};

struct plan_memory *memory_new(void);
void memory_free(struct plan_memory *memory);

/* Notes a value that a tool was given or gave back under the name `words`. */
void memory_note(json_t *pool, const struct plan_notes *source, const char *words, json_t *value);
/* Notes what the text or JSON of a reply holds. */
void memory_read_reply(json_t *pool, const struct plan_notes *source, const json_t *reply);
void memory_read_roots(struct plan_memory *memory, const char *text);

enum recall {
    RECALL_EXACT, /* under the name of this very thing */
    RECALL_LOOSE, /* any id, or any name */
};

/* A new array of the values that may suit the parameter. */
json_t *memory_recall(const json_t *pool, const struct plan_notes *notes, const struct param *param,
                      enum recall how);

#endif
