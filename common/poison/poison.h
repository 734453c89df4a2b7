/*
 * Weighs text that a model will read by what it asks the model to do. The rules are the data
 * files in common/poison/rules/; docs/discovery.md describes their format.
 */
#ifndef COMMON_POISON_POISON_H
#define COMMON_POISON_POISON_H

#include "common/error.h"
#include "common/json.h"
#include "common/strlist.h"

#define POISON_MAX_SIGNALS 32
#define POISON_QUOTE_SIZE 400

enum poison_level {
    POISON_CLEAN,
    POISON_LOW,
    POISON_MEDIUM,
    POISON_HIGH
};

enum poison_place {
    POISON_CONTENT,      /* a tool result, a resource's body, a prompt's messages */
    POISON_DEFINITION,   /* an entry of a list: it may speak for itself only */
    POISON_INSTRUCTIONS, /* a server's instructions: they may speak for all of its tools */
};

struct poison_context {
    enum poison_place place;
    const json_t *siblings; /* from poison_names(), or NULL */
    /* poison_weigh_json takes these two from a definition. */
    const char *name;  /* of the tool that the text belongs to */
    const json_t *own; /* the set of its parameter names and enum values */
};

struct poison_match {
    const char *signal; /* these two live as long as the rules */
    const char *title;
    int weight;
    char quote[POISON_QUOTE_SIZE]; /* the sentence, with what was hidden made visible */
};

/* The heaviest passage of a text. Its matches come heaviest first; a clean text has none. */
struct poison_verdict {
    enum poison_level level;
    int score;
    size_t match_count;
    struct poison_match matches[POISON_MAX_SIGNALS];
};

/* The compiled rules, which threads may share. */
struct poison;

/* Loads the built-in rules, then each of `rule_files` (which may be NULL). NULL on error. */
struct poison *poison_new(const struct strlist *rule_files, struct error *error);
void poison_free(struct poison *poison);

/* Linear in `length`, and allocates nothing. A NULL context means content. */
enum poison_level poison_weigh(const struct poison *poison, const char *text, size_t length,
                               const struct poison_context *context,
                               struct poison_verdict *verdict);

/*
 * Called for each string or key that is not clean. `pointer` is its JSON pointer; `string` is the
 * value, which the callback may overwrite, or NULL when the text is a key.
 */
typedef void poison_visit_fn(void *data, const char *pointer, json_t *string,
                             const struct poison_verdict *verdict);

/* Weighs every string and key in `value` and returns the highest level. `visit` may be NULL. */
enum poison_level poison_weigh_json(const struct poison *poison, json_t *value,
                                    const struct poison_context *context, poison_visit_fn *visit,
                                    void *data);

/* The set of names in an array of definitions, for `siblings`. The caller owns it. */
json_t *poison_names(const json_t *definitions);

/* `name` as a reader would take it: folded in case, look-alikes and separators. Caller frees. */
char *poison_name_skeleton(const struct poison *poison, const char *name);

#endif
