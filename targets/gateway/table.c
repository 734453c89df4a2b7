#include "targets/gateway/table.h"

#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"

/* FNV-1a. No client chooses a stored key: they are random, digests, or come from the operator's
 * issuer and upstreams. */
static uint64_t hash_key(const unsigned char *key, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U;

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ key[i]) * 0x100000001b3U;
    return hash ^ (hash >> 32);
}

static struct table_entry **bucket(const struct table *table, uint64_t hash)
{
    return &table->buckets[hash & (table->capacity - 1)];
}

static void insert(void *object, void *table)
{
    struct table_entry *entry = object;
    struct table_entry **head = bucket(table, entry->hash);

    entry->next = *head;
    *head = entry;
}

void table_add(struct table *table, struct table_entry *entry, const void *key, size_t length)
{
    if (table->count == table->capacity) {
        struct table larger = {.capacity = table->count ? 2 * table->count : 16,
                               .count = table->count};

        larger.buckets = xcalloc(larger.capacity, sizeof(struct table_entry *));
        table_each(table, insert, &larger);
        table_free(table);
        *table = larger;
    }
    *entry = (struct table_entry){.key = key, .key_length = length, .hash = hash_key(key, length)};
    insert(entry, table);
    table->count++;
}

void *table_find(const struct table *table, const void *key, size_t length)
{
    if (table->count == 0)
        return NULL;
    for (struct table_entry *e = *bucket(table, hash_key(key, length)); e; e = e->next)
        if (e->key_length == length && memcmp(e->key, key, length) == 0)
            return e;
    return NULL;
}

void table_remove(struct table *table, struct table_entry *entry)
{
    struct table_entry **place = bucket(table, entry->hash);

    while (*place != entry)
        place = &(*place)->next;
    *place = entry->next;
    table->count--;
}

void table_each(struct table *table, void (*visit)(void *entry, void *context), void *context)
{
    for (size_t i = 0; i < table->capacity; i++)
        for (struct table_entry *entry = table->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            visit(entry, context);
        }
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}
