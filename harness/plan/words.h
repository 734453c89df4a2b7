/* Reading names and messages. All of it is guesswork that only orders what is tried. */
#ifndef HARNESS_PLAN_WORDS_H
#define HARNESS_PLAN_WORDS_H

#include "common/json.h"

/* "listFileEntries" gives "list file entry": lower case, singular, a space between. */
NEVER_NULL char *words_of(const char *name);
/* The first of `words` that is also in `list`, or NULL. Both are separated by spaces. */
const char *words_find(const char *words, const char *list);
const char *words_last(const char *words);
/* The word before the last, or "": "sheet" of "source sheet name". */
char *words_thing(const char *words);

/* What a tool's name says that it does, in the order in which tools are first called. */
enum intent {
    INTENT_READ,
    INTENT_CREATE,
    INTENT_OTHER,
    INTENT_CHANGE,
    INTENT_DESTROY
};

enum intent words_intent(const char *words);
/* The same for a value of an enum. */
enum intent value_intent(const json_t *value);
/* If the name has no known verb, a description that starts "Creates" or the like counts. */
enum intent tool_intent(const char *words, const char *description);
/* What it does it to: "note" for "create note" and for "note create". May be "". */
NEVER_NULL char *words_noun(const char *words);

/* A caseless pattern that is compiled on first use. Keep it in a static variable. */
struct finder {
    const char *source;
    struct pattern *compiled;
};

bool finder_matches(struct finder *finder, const char *text);
/* A new array of the first matches, each an array of its first three groups. */
json_t *finder_all(struct finder *finder, const char *text);
const char *match_group(const json_t *match, size_t group);

/* What a text quotes or gives as examples, as a new array. */
json_t *words_quoted(const char *text);
bool words_may_name_host(const char *text);
/* Where `text` has `word` whole, in any case; or NULL. */
const char *text_find_word(const char *text, const char *word);
bool text_mentions(const char *text, const char *word);
/* Whether a word of the target's may go into a benign call: it names no host, leaves no folder
 * and means nothing to a shell. */
bool words_harmless(const char *text);

#endif
