/* An intrusive hash table. The caller owns the entries and the bytes of their keys. */
#ifndef TARGETS_GATEWAY_TABLE_H
#define TARGETS_GATEWAY_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* The first member of whatever is stored, so that a found entry is the object itself. */
struct table_entry {
    struct table_entry *next;
    const void *key;
    size_t key_length;
    uint64_t hash;
};

/* All zero is an empty table. */
struct table {
    struct table_entry **buckets;
    size_t capacity;
    size_t count;
};

void table_add(struct table *table, struct table_entry *entry, const void *key, size_t length);
void *table_find(const struct table *table, const void *key, size_t length);
void table_remove(struct table *table, struct table_entry *entry);

/* `visit` may remove the entry that it is given, but no other. */
void table_each(struct table *table, void (*visit)(void *entry, void *context), void *context);
void table_free(struct table *table);

#endif
