/* A list of owned strings that starts as {0}. Once it has an item, `items` ends with NULL, so it
 * serves as an argv or an environment. */
#ifndef COMMON_STRLIST_H
#define COMMON_STRLIST_H

#include "common/alloc.h"

#include <stdbool.h>

struct strlist {
    char **items;
    size_t count;
};

void strlist_add(struct strlist *list, const char *text);
void strlist_add_owned(struct strlist *list, char *text);
PRINTF_LIKE(2) void strlist_addf(struct strlist *list, const char *format, ...);
/* Adds every string of an array that ends with NULL, or is NULL. */
void strlist_extend(struct strlist *list, char *const *texts);
/* Adds every argument up to a NULL. */
__attribute__((sentinel)) void strlist_add_all(struct strlist *list, ...);
/* Linear in the list's length: for a large set, use a JSON object. */
bool strlist_contains(const struct strlist *list, const char *text);
void strlist_add_unique(struct strlist *list, const char *text);
/* Adds the parts of `text` between any of the separators, leaving out empty ones. */
void strlist_split(struct strlist *list, const char *text, const char *separators);
NEVER_NULL char *strlist_join(const struct strlist *list, const char *separator);
void strlist_sort(struct strlist *list);
void strlist_free(struct strlist *list);

#endif
