/*
 * Patterns over word lists, such as "must ~2 send|take&!TOOL + secret - not ~1 send". They match
 * in one pass per step, with no backtracking. docs/discovery.md has the syntax.
 */
#ifndef COMMON_POISON_PHRASE_H
#define COMMON_POISON_PHRASE_H

#include "common/poison/sentence.h"

#define PHRASE_MAX_STEPS 16

struct phrase_step {
    struct lists any;  /* one of these lists matches here, */
    struct lists also; /* and so does each of these, */
    struct lists none; /* and none of these */
    unsigned gap;      /* how many words may lie before it */
    bool same_clause;  /* no clause may begin in that gap, or with the step */
    bool begins;       /* it starts a part, which may lie anywhere in the sentence */
    bool vetoes;       /* its part must not match */
};

struct phrase {
    struct lists needs; /* the prefilter: lists without which it cannot match */
    struct phrase_step steps[PHRASE_MAX_STEPS];
    size_t step_count;
};

/* `lists` maps each list's name to its number. */
bool phrase_compile(struct phrase *phrase, const char *source, const json_t *lists,
                    struct error *error);
bool phrase_matches(const struct phrase *phrase, const struct sentence *sentence);

#endif
