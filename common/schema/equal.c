/* Equality as JSON Schema defines it, for const, enum and uniqueItems. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/schema/node.h"

enum {
    BYTES_PER_STEP = 32
};

struct hashed {
    uint64_t hash;
    const json_t *value;
};

long double schema_number(const json_t *number)
{
    if (json_is_integer(number))
        return (long double)json_integer_value(number);
    return json_real_value(number);
}

bool schema_values_equal(const json_t *left, const json_t *right, long *steps)
{
    const char *name;
    size_t length;
    json_t *member;

    if (--*steps <= 0 || !right)
        return false;
    if (json_is_number(left) && json_is_number(right))
        return schema_number(left) == schema_number(right);
    if (json_typeof(left) != json_typeof(right) ||
        json_array_size(left) != json_array_size(right) ||
        json_object_size(left) != json_object_size(right) ||
        json_string_length(left) != json_string_length(right))
        return false;
    for (size_t i = 0; i < json_array_size(left); i++)
        if (!schema_values_equal(json_array_get(left, i), json_array_get(right, i), steps))
            return false;
    json_object_keylen_foreach ((json_t *)left, name, length, member) {
        *steps -= (long)(length / BYTES_PER_STEP);
        if (!schema_values_equal(member, json_object_getn(right, name, length), steps))
            return false;
    }
    *steps -= (long)(json_string_length(left) / BYTES_PER_STEP);
    return !json_is_string(left) || json_equal(left, right);
}

/* FNV-1a. Collisions made on purpose only use up the steps. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length, long *steps)
{
    *steps -= 1 + (long)(length / BYTES_PER_STEP);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

static uint64_t hash_value(const json_t *value, long *steps)
{
    double number = json_number_value(value) + 0.0; /* -0 becomes 0 */
    uint64_t hash = 0xcbf29ce484222325U;
    const char *name;
    size_t length;
    json_t *member;

    if (json_is_number(value))
        return hash_bytes(hash, &number, sizeof(number), steps);
    hash = hash_bytes(hash + json_typeof(value), json_string_value(value),
                      json_string_length(value), steps);
    for (size_t i = 0; *steps > 0 && i < json_array_size(value); i++)
        hash = hash * 31 + hash_value(json_array_get(value, i), steps);
    json_object_keylen_foreach ((json_t *)value, name, length, member)
        hash += hash_bytes(hash_value(member, steps), name, length, steps);
    return hash;
}

static int compare_hashes(const void *left, const void *right)
{
    uint64_t a = ((const struct hashed *)left)->hash;
    uint64_t b = ((const struct hashed *)right)->hash;

    return (a > b) - (a < b);
}

bool schema_items_unique(const json_t *array, long *steps)
{
    size_t count = json_array_size(array);
    struct hashed *items;
    bool unique = true;

    if (count < 2)
        return true;
    items = xcalloc(count, sizeof(*items));
    for (size_t i = 0; *steps > 0 && i < count; i++) {
        items[i].value = json_array_get(array, i);
        items[i].hash = hash_value(items[i].value, steps);
    }
    qsort(items, count, sizeof(*items), compare_hashes);
    for (size_t i = 0; unique && i < count; i++)
        for (size_t j = i + 1; unique && j < count && items[j].hash == items[i].hash; j++)
            unique = *steps > 0 && !schema_values_equal(items[i].value, items[j].value, steps);
    free(items);
    return unique;
}
