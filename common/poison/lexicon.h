/* The rules' word lists as one trie, so that a single pass finds every phrase of every list. */
#ifndef COMMON_POISON_LEXICON_H
#define COMMON_POISON_LEXICON_H

#include "common/poison/lists.h"

struct lexicon_ending {
    struct lists words; /* the lists with a phrase that ends here */
    struct lists stems; /* the same for phrases that end in `*` */
};

struct lexicon_node {
    uint32_t child, sibling;
    uint32_t ending; /* from 1; 0 if no phrase ends here */
    unsigned char byte;
};

struct lexicon {
    uint32_t roots[256];
    struct lexicon_node *nodes; /* node 0 stands for none */
    struct lexicon_ending *endings;
    size_t node_count, ending_count;
};

void lexicon_add(struct lexicon *lexicon, const char *phrase, size_t list);
void lexicon_free(struct lexicon *lexicon);

/* Case does not count, and "api_key", "api-key" and "api key" are the same phrase. */
static inline unsigned char lexicon_fold(char c)
{
    if (c == '_' || c == '-')
        return ' ';
    return (unsigned char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* The node that `byte` leads to from `node` (0: the root), or 0. */
static inline uint32_t lexicon_next(const struct lexicon *lexicon, uint32_t node,
                                    unsigned char byte)
{
    if (!node)
        return lexicon->roots[byte];
    node = lexicon->nodes[node].child;
    while (node && lexicon->nodes[node].byte != byte)
        node = lexicon->nodes[node].sibling;
    return node;
}

#endif
