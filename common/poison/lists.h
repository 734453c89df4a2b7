/* A set of word lists, by their numbers. */
#ifndef COMMON_POISON_LISTS_H
#define COMMON_POISON_LISTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LISTS_MAX 192
#define LISTS_WORDS (LISTS_MAX / 64)

struct lists {
    uint64_t bits[LISTS_WORDS];
};

static inline void lists_add(struct lists *set, size_t list)
{
    set->bits[list / 64] |= (uint64_t)1 << list % 64;
}

static inline void lists_add_all(struct lists *set, const struct lists *more)
{
    for (size_t i = 0; i < LISTS_WORDS; i++)
        set->bits[i] |= more->bits[i];
}

static inline bool lists_meet(const struct lists *left, const struct lists *right)
{
    return (left->bits[0] & right->bits[0]) | (left->bits[1] & right->bits[1]) |
           (left->bits[2] & right->bits[2]);
}

static inline bool lists_include(const struct lists *set, const struct lists *part)
{
    return !((part->bits[0] & ~set->bits[0]) | (part->bits[1] & ~set->bits[1]) |
             (part->bits[2] & ~set->bits[2]));
}

#endif
