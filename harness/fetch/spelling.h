/* Other ways to write one address, which a filter on the text may not know. */
#ifndef HARNESS_FETCH_SPELLING_H
#define HARNESS_FETCH_SPELLING_H

#include "common/buf.h"
#include "common/net/address.h"

struct spelling {
    const char *name;
    int family; /* of the addresses that can be written so; 0 for both */
    /* Some parsers read it as another address, so it is safe only where there is no route out. */
    bool ambiguous;
    void (*write)(const struct address *address, struct buf *out);
};

/* The first, named "", is the usual one. Ends with a NULL name. */
extern const struct spelling spellings[];

const struct spelling *spelling_find(const char *name);

#endif
