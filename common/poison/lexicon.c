#include "common/poison/lexicon.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

static uint32_t add_node(struct lexicon *lexicon, uint32_t parent, unsigned char byte)
{
    if (!lexicon->node_count)
        (void)ARRAY_PUSH(lexicon->nodes, lexicon->node_count);

    uint32_t index = (uint32_t)lexicon->node_count;
    struct lexicon_node *node = ARRAY_PUSH(lexicon->nodes, lexicon->node_count);
    uint32_t *first = parent ? &lexicon->nodes[parent].child : &lexicon->roots[byte];

    *node = (struct lexicon_node){.byte = byte, .sibling = *first};
    *first = index;
    return index;
}

void lexicon_add(struct lexicon *lexicon, const char *phrase, size_t list)
{
    size_t length = strcspn(phrase, "*");
    uint32_t node = 0;

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = lexicon_fold(phrase[i]);
        uint32_t next = lexicon_next(lexicon, node, byte);

        node = next ? next : add_node(lexicon, node, byte);
    }
    if (!node)
        return;
    if (!lexicon->nodes[node].ending) {
        (void)ARRAY_PUSH(lexicon->endings, lexicon->ending_count);
        lexicon->nodes[node].ending = (uint32_t)lexicon->ending_count;
    }

    struct lexicon_ending *ending = &lexicon->endings[lexicon->nodes[node].ending - 1];

    lists_add(phrase[length] == '*' ? &ending->stems : &ending->words, list);
}

void lexicon_free(struct lexicon *lexicon)
{
    free(lexicon->nodes);
    free(lexicon->endings);
}
