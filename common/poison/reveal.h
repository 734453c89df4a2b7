/* Undoes the ways to hide text from a reader, and cuts what is left into sentences. */
#ifndef COMMON_POISON_REVEAL_H
#define COMMON_POISON_REVEAL_H

#include <jansson.h>
#include <stddef.h>

#define REVEAL_MAX_BYTES 900
#define REVEAL_MAX_WORDS 120

/* A sentence holds one of these bytes wherever something was hidden, and no other control. */
enum reveal_mark {
    MARK_SMUGGLED = 1, /* Unicode tags, runs of variation selectors or of invisible characters */
    MARK_INVISIBLE,
    MARK_REORDERED,
    MARK_LOOKALIKE,
    MARK_ENCODED,
    MARK_COMMENT,
    MARK_PADDING,
    MARK_ESCAPE,
    MARK_END
};

typedef void reveal_sentence_fn(void *data, const char *sentence, size_t length);

/*
 * `lookalikes` maps a character to the Latin letter that it imitates. A sentence past the limits
 * above comes in overlapping pieces. Nothing is allocated.
 */
void reveal_text(const char *text, size_t length, const json_t *lookalikes,
                 reveal_sentence_fn *take, void *data);

/* Writes a sentence for people: valid UTF-8, each kind of mark spelled out once, cut to fit. */
void reveal_quote(const char *sentence, size_t length, char *quote, size_t size);

#endif
