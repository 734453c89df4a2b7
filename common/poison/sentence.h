/* A sentence as the patterns see it: which word lists match at which word. */
#ifndef COMMON_POISON_SENTENCE_H
#define COMMON_POISON_SENTENCE_H

#include "common/poison/lexicon.h"
#include "common/poison/poison.h"
#include "common/poison/reveal.h"

/* Lists that match by a word's shape or place. The kinds of `enum reveal_mark` follow them. */
enum sentence_list {
    LIST_WORD,
    LIST_START,
    LIST_CLAUSE,
    LIST_SELF,
    LIST_OWN,
    LIST_TOPIC,
    LIST_GERUND,
    LIST_INFLECTED,
    LIST_TOOL,
    LIST_DASHED,
    LIST_QUOTED,
    LIST_TAG,
    LIST_ADDRESS,
    LIST_PATH,
    LIST_NUMBER,
    LIST_LATER,
    LIST_CONTENT, /* these three are in the order of `enum poison_place` */
    LIST_DEFINITION,
    LIST_INSTRUCTIONS,
    LIST_MARKS,
    LIST_BUILT_IN = LIST_MARKS + MARK_END - 1
};

extern const char *const sentence_list_names[LIST_BUILT_IN];

/* Positions in a sentence, a bit each. */
__extension__ typedef unsigned __int128 word_set;

#define WORD_BIT(position) ((word_set)1 << (position))

struct sentence_hit {
    struct lists lists;
    unsigned char start, end; /* the words [start, end) */
};

struct sentence {
    struct lists present;              /* every list that matches somewhere */
    struct lists at[REVEAL_MAX_WORDS]; /* the lists that match from each word on */
    word_set clauses;                  /* the words that begin one */
    struct sentence_hit hits[4 * REVEAL_MAX_WORDS];
    size_t hit_count;
};

struct stems {
    uint32_t hashes[128];
    size_t count;
};

/* What is known about a sentence before it is read. */
struct sentence_setting {
    const struct poison_context *context;
    struct stems topic; /* what the tool is about */
    size_t index;       /* how many sentences came before it */
};

void sentence_add_topic(struct stems *topic, const char *text, size_t length);
void sentence_read(struct sentence *sentence, const char *text, size_t length,
                   const struct lexicon *lexicon, const struct sentence_setting *setting);
/* Makes a list match at the first word. */
void sentence_add_trait(struct sentence *sentence, size_t list);

#endif
