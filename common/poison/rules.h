/* The rule files, compiled. */
#ifndef COMMON_POISON_RULES_H
#define COMMON_POISON_RULES_H

#include "common/poison/phrase.h"

struct poison_signal {
    char *id;
    char *title;
};

struct poison_pattern {
    size_t owner; /* the number of its signal, or of its trait's list */
    int weight;   /* 0 for a trait */
    struct phrase phrase;
};

struct poison {
    struct lexicon lexicon;
    json_t *lists;      /* a word list's name to its number */
    json_t *lookalikes; /* a character to the letter that it imitates */
    struct poison_signal signals[POISON_MAX_SIGNALS];
    size_t signal_count;
    struct poison_pattern *patterns; /* those of traits come first */
    struct lists *needs;             /* of each pattern, side by side for the prefilter's sake */
    size_t pattern_count;
};

#endif
