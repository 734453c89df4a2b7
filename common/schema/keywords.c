/* The keywords, and the form that each one's value must have. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/schema/node.h"

#define ANY (~0U)
#define NUMBERS (1U << JSON_INTEGER | 1U << JSON_REAL)
#define STRINGS (1U << JSON_STRING)
#define ARRAYS (1U << JSON_ARRAY)
#define OBJECTS (1U << JSON_OBJECT)

const struct keyword_form schema_keywords[KEY_COUNT] = {
    [KEY_TYPE] = {"type", SHAPE_TYPES, ANY},
    [KEY_CONST] = {"const", SHAPE_ANY, ANY},
    [KEY_ENUM] = {"enum", SHAPE_ARRAY, ANY},
    [KEY_MINIMUM] = {"minimum", SHAPE_NUMBER, NUMBERS},
    [KEY_MAXIMUM] = {"maximum", SHAPE_NUMBER, NUMBERS},
    [KEY_EXCLUSIVE_MINIMUM] = {"exclusiveMinimum", SHAPE_BOUND, NUMBERS},
    [KEY_EXCLUSIVE_MAXIMUM] = {"exclusiveMaximum", SHAPE_BOUND, NUMBERS},
    [KEY_MULTIPLE_OF] = {"multipleOf", SHAPE_POSITIVE, NUMBERS},
    [KEY_MIN_LENGTH] = {"minLength", SHAPE_COUNT, STRINGS},
    [KEY_MAX_LENGTH] = {"maxLength", SHAPE_COUNT, STRINGS},
    [KEY_PATTERN] = {"pattern", SHAPE_STRING, STRINGS},
    [KEY_MIN_ITEMS] = {"minItems", SHAPE_COUNT, ARRAYS},
    [KEY_MAX_ITEMS] = {"maxItems", SHAPE_COUNT, ARRAYS},
    [KEY_MIN_PROPERTIES] = {"minProperties", SHAPE_COUNT, OBJECTS},
    [KEY_MAX_PROPERTIES] = {"maxProperties", SHAPE_COUNT, OBJECTS},
    [KEY_REQUIRED] = {"required", SHAPE_NAMES, OBJECTS},
    [KEY_DEPENDENT_REQUIRED] = {"dependentRequired", SHAPE_NAMES_BY_NAME, OBJECTS},
    [KEY_PROPERTIES] = {"properties", SHAPE_SCHEMA_BY_NAME, OBJECTS},
    [KEY_PATTERN_PROPERTIES] = {"patternProperties", SHAPE_SCHEMA_BY_NAME, OBJECTS},
    [KEY_ADDITIONAL_PROPERTIES] = {"additionalProperties", SHAPE_SCHEMA, OBJECTS},
    [KEY_PROPERTY_NAMES] = {"propertyNames", SHAPE_SCHEMA, OBJECTS},
    [KEY_DEPENDENT_SCHEMAS] = {"dependentSchemas", SHAPE_SCHEMA_BY_NAME, OBJECTS},
    [KEY_DEPENDENCIES] = {"dependencies", SHAPE_SCHEMA_OR_NAMES_BY_NAME, OBJECTS},
    [KEY_PREFIX_ITEMS] = {"prefixItems", SHAPE_SCHEMAS, ARRAYS},
    [KEY_ITEMS] = {"items", SHAPE_SCHEMA_OR_SCHEMAS, ARRAYS},
    [KEY_ADDITIONAL_ITEMS] = {"additionalItems", SHAPE_SCHEMA, ARRAYS},
    [KEY_CONTAINS] = {"contains", SHAPE_SCHEMA, ARRAYS},
    [KEY_UNIQUE_ITEMS] = {"uniqueItems", SHAPE_BOOLEAN, ARRAYS},
    [KEY_REF] = {"$ref", SHAPE_STRING, ANY},
    [KEY_DYNAMIC_REF] = {"$dynamicRef", SHAPE_STRING, ANY},
    [KEY_ALL_OF] = {"allOf", SHAPE_SCHEMAS, ANY},
    [KEY_ANY_OF] = {"anyOf", SHAPE_SCHEMAS, ANY},
    [KEY_ONE_OF] = {"oneOf", SHAPE_SCHEMAS, ANY},
    [KEY_NOT] = {"not", SHAPE_SCHEMA, ANY},
    [KEY_IF] = {"if", SHAPE_SCHEMA, ANY},
    [KEY_UNEVALUATED_ITEMS] = {"unevaluatedItems", SHAPE_SCHEMA, ARRAYS},
    [KEY_UNEVALUATED_PROPERTIES] = {"unevaluatedProperties", SHAPE_SCHEMA, OBJECTS},
    [KEY_THEN] = {"then", SHAPE_SCHEMA, 0},
    [KEY_ELSE] = {"else", SHAPE_SCHEMA, 0},
    [KEY_MIN_CONTAINS] = {"minContains", SHAPE_COUNT, 0},
    [KEY_MAX_CONTAINS] = {"maxContains", SHAPE_COUNT, 0},
    [KEY_DEFS] = {"$defs", SHAPE_SCHEMA_BY_NAME, 0},
    [KEY_DEFINITIONS] = {"definitions", SHAPE_SCHEMA_BY_NAME, 0},
};

static unsigned type_bit(const json_t *name)
{
    static const struct {
        const char *name;
        unsigned bits;
    } types[] = {
        {"string", STRINGS},       {"object", OBJECTS},
        {"number", NUMBERS},       {"integer", 1U << JSON_INTEGER},
        {"array", ARRAYS},         {"boolean", 1U << JSON_TRUE | 1U << JSON_FALSE},
        {"null", 1U << JSON_NULL},
    };

    for (size_t i = 0; json_is_string(name) && i < COUNT_OF(types); i++)
        if (strcmp(json_string_value(name), types[i].name) == 0)
            return types[i].bits;
    return 0;
}

unsigned schema_type_bits(const json_t *names)
{
    unsigned bits = type_bit(names);

    for (size_t i = 0; i < json_array_size(names); i++) {
        if (type_bit(json_array_get(names, i)) == 0)
            return 0;
        bits |= type_bit(json_array_get(names, i));
    }
    return bits;
}

static bool is_schema(const json_t *value)
{
    return json_is_object(value) || json_is_boolean(value);
}

static bool is_names(const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_string(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static bool is_schemas(const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!is_schema(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

static bool is_map(const json_t *value, bool of_schemas, bool of_names)
{
    const char *name;
    json_t *member;

    json_object_foreach ((json_t *)value, name, member)
        if (!(of_schemas && is_schema(member)) && !(of_names && is_names(member)))
            return false;
    return json_is_object(value);
}

bool schema_shape_fits(enum shape shape, const json_t *value)
{
    double number = json_number_value(value);

    switch (shape) {
    case SHAPE_ANY:
        return true;
    case SHAPE_TYPES:
        return schema_type_bits(value) != 0;
    case SHAPE_ARRAY:
        return json_is_array(value);
    case SHAPE_BOOLEAN:
        return json_is_boolean(value);
    case SHAPE_NUMBER:
        return json_is_number(value);
    case SHAPE_BOUND:
        return json_is_number(value) || json_is_boolean(value);
    case SHAPE_POSITIVE:
        return number > 0;
    case SHAPE_COUNT:
        return json_is_number(value) && number >= 0 && number == floor(number);
    case SHAPE_STRING:
        return json_is_string(value);
    case SHAPE_NAMES: /* Real tools still put draft 3's "required": true on a property. */
        return is_names(value) || json_is_boolean(value);
    case SHAPE_NAMES_BY_NAME:
        return is_map(value, false, true);
    case SHAPE_SCHEMA:
        return is_schema(value);
    case SHAPE_SCHEMAS:
        return is_schemas(value) && json_array_size(value) > 0;
    case SHAPE_SCHEMA_OR_SCHEMAS:
        return is_schema(value) || is_schemas(value);
    case SHAPE_SCHEMA_BY_NAME:
        return is_map(value, true, false);
    case SHAPE_SCHEMA_OR_NAMES_BY_NAME:
        return is_map(value, true, true);
    }
    return false;
}

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left;
    const struct child *b = right;

    if (a->name_length != b->name_length)
        return a->name_length < b->name_length ? -1 : 1;
    return memcmp(a->name, b->name, a->name_length);
}

void schema_list_children(struct rule *rule)
{
    enum shape shape = schema_keywords[rule->keyword].shape;
    json_t *value = (json_t *)rule->value;
    json_t *member;
    const char *name;
    size_t length;
    size_t i = 0;

    if (shape >= SHAPE_SCHEMA_BY_NAME) {
        rule->children = xcalloc(json_object_size(value), sizeof(*rule->children));
        json_object_keylen_foreach (value, name, length, member)
            rule->children[i++] = (struct child){name, length, .source = member};
        qsort(rule->children, i, sizeof(*rule->children), compare_children);
    } else if (shape >= SHAPE_SCHEMA && json_is_array(value)) {
        rule->children = xcalloc(json_array_size(value), sizeof(*rule->children));
        json_array_foreach (value, i, member)
            rule->children[i].source = member;
    } else if (shape >= SHAPE_SCHEMA) {
        rule->children = xcalloc(1, sizeof(*rule->children));
        rule->children[i++].source = value;
    }
    rule->child_count = i;
}

const struct child *schema_find_child(const struct rule *rule, const char *name, size_t length)
{
    struct child wanted = {.name = name, .name_length = length};

    if (!rule)
        return NULL;
    return bsearch(&wanted, rule->children, rule->child_count, sizeof(wanted), compare_children);
}

const struct rule *schema_find_rule(const struct node *node, enum keyword keyword)
{
    for (size_t i = 0; i < node->rule_count; i++)
        if (node->rules[i].keyword == keyword)
            return &node->rules[i];
    return NULL;
}

bool schema_is_well_formed(const json_t *value, long *steps)
{
    bool fits = is_schema(value) && (*steps -= KEY_COUNT) > 0;

    for (enum keyword keyword = 0; fits && keyword < KEY_COUNT; keyword++) {
        struct rule rule = {keyword,
                            .value = json_object_get(value, schema_keywords[keyword].name)};

        if (!rule.value)
            continue;
        *steps -= (long)(json_array_size(rule.value) + json_object_size(rule.value));
        if (!schema_shape_fits(schema_keywords[keyword].shape, rule.value))
            return false;
        schema_list_children(&rule);
        for (size_t i = 0; fits && i < rule.child_count; i++)
            fits = json_is_array(rule.children[i].source) ||
                   schema_is_well_formed(rule.children[i].source, steps);
        free(rule.children);
    }
    return fits;
}
