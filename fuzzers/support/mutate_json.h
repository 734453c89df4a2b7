/* A mutator that knows JSON. It edits the text, not a tree, so it can make what no tree can hold
 * (duplicate keys, odd escapes), and it finds JSON inside other framing, such as an SSE event. */
#ifndef FUZZERS_SUPPORT_MUTATE_JSON_H
#define FUZZERS_SUPPORT_MUTATE_JSON_H

#include <stddef.h>

/* Changes one value or member in place, and gives the new size. Well-formed JSON stays
 * well-formed. 0 means that nothing was changed: there is no JSON, or no room. */
size_t mutate_json(char *data, size_t size, size_t capacity, unsigned seed);

#endif
