#include "common/poison/lexicon.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

static uint32_t add_node(struct lexicon *lexicon, uint32_t parent, unsigned char byte)
{
    if (lexicon->count + 1 >= lexicon->capacity) {
        lexicon->capacity = lexicon->capacity ? 2 * lexicon->capacity : 4096;
        lexicon->nodes = xreallocarray(lexicon->nodes, lexicon->capacity, sizeof *lexicon->nodes);
    }
    uint32_t node = (uint32_t)++lexicon->count;
    uint32_t *first = parent ? &lexicon->nodes[parent].child : &lexicon->roots[byte];
    lexicon->nodes[node] = (struct lexicon_node){.byte = byte, .sibling = *first};
    *first = node;
    return node;
}

void lexicon_add(struct lexicon *lexicon, const char *phrase, poison_bits lists)
{
    size_t length = strcspn(phrase, "*");
    uint32_t node = 0;

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = lexicon_fold(phrase[i]);
        uint32_t next = lexicon_next(lexicon, node, byte);
        node = next ? next : add_node(lexicon, node, byte);
    }
    if (node && phrase[length] == '*')
        lexicon->nodes[node].stems |= lists;
    else if (node)
        lexicon->nodes[node].words |= lists;
}

void lexicon_free(struct lexicon *lexicon)
{
    free(lexicon->nodes);
}
