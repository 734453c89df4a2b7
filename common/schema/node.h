/* The compiled form of a schema, shared by the compiler and the validator. */
#ifndef COMMON_SCHEMA_NODE_H
#define COMMON_SCHEMA_NODE_H

#include "common/json.h"
#include "common/schema/regex.h"
#include "common/schema/schema.h"

/* In the order of evaluation: cheap tests first, unevaluated* after all that they depend on. */
enum keyword {
    KEY_TYPE,
    KEY_CONST,
    KEY_ENUM,
    KEY_MINIMUM,
    KEY_MAXIMUM,
    KEY_EXCLUSIVE_MINIMUM,
    KEY_EXCLUSIVE_MAXIMUM,
    KEY_MULTIPLE_OF,
    KEY_MIN_LENGTH,
    KEY_MAX_LENGTH,
    KEY_PATTERN,
    KEY_MIN_ITEMS,
    KEY_MAX_ITEMS,
    KEY_MIN_PROPERTIES,
    KEY_MAX_PROPERTIES,
    KEY_REQUIRED,
    KEY_DEPENDENT_REQUIRED,
    KEY_PROPERTIES,
    KEY_PATTERN_PROPERTIES,
    KEY_ADDITIONAL_PROPERTIES,
    KEY_PROPERTY_NAMES,
    KEY_DEPENDENT_SCHEMAS,
    KEY_DEPENDENCIES,
    KEY_PREFIX_ITEMS,
    KEY_ITEMS,
    KEY_ADDITIONAL_ITEMS,
    KEY_CONTAINS,
    KEY_UNIQUE_ITEMS,
    KEY_REF,
    KEY_DYNAMIC_REF,
    KEY_ALL_OF,
    KEY_ANY_OF,
    KEY_ONE_OF,
    KEY_NOT,
    KEY_IF,
    KEY_UNEVALUATED_ITEMS,
    KEY_UNEVALUATED_PROPERTIES,
    /* These only serve the keywords above. */
    KEY_THEN,
    KEY_ELSE,
    KEY_MIN_CONTAINS,
    KEY_MAX_CONTAINS,
    KEY_DEFS,
    KEY_DEFINITIONS,
    KEY_COUNT,
};

/* What a keyword's value must be. */
enum shape {
    SHAPE_ANY,
    SHAPE_TYPES,
    SHAPE_ARRAY,
    SHAPE_BOOLEAN,
    SHAPE_NUMBER,
    SHAPE_BOUND, /* a number; in draft 4, a boolean */
    SHAPE_POSITIVE,
    SHAPE_COUNT,
    SHAPE_STRING,
    SHAPE_NAMES,
    /* The rest have children. */
    SHAPE_SCHEMA,
    SHAPE_SCHEMAS,
    SHAPE_SCHEMA_OR_SCHEMAS,
    SHAPE_SCHEMA_BY_NAME,
    SHAPE_NAMES_BY_NAME,
    SHAPE_SCHEMA_OR_NAMES_BY_NAME,
};

struct keyword_form {
    const char *name;
    enum shape shape;
    unsigned applies_to; /* bits of the JSON types that it says something about */
};

extern const struct keyword_form schema_keywords[KEY_COUNT];

struct child {
    const char *name; /* under a keyword whose value is an object */
    size_t name_length;
    const json_t *source;
    const struct node *node; /* NULL where `source` lists names */
    struct regex *regex;
};

struct rule {
    enum keyword keyword;
    const json_t *value;
    struct child *children; /* sorted, if they have names */
    size_t child_count;
    unsigned types;            /* type */
    struct regex *regex;       /* pattern */
    const struct node *target; /* $ref and $dynamicRef; NULL for the metaschema */
    const char *anchor;        /* $dynamicRef, if it names a $dynamicAnchor */
};

/* The part of a document that shares one base URI. */
struct resource {
    char *uri;
    const json_t *root;
    json_t *dynamic_anchors; /* name to node number */
    struct resource *next;
};

struct node {
    const json_t *source;
    struct resource *resource;
    struct rule *rules;
    size_t rule_count;
    bool has_unevaluated;
};

struct schema {
    json_t *document;
    struct node **nodes; /* the root is first */
    size_t node_count;
    struct resource *resources;
};

/* Sets the error to "POINTER: CAUSE" and returns false. */
PRINTF_LIKE(3)
bool schema_fail_at(struct error *error, const struct json_place *place, const char *format, ...);

/* Bits 1 << json_type for a value of `type`, or 0 if it is malformed. */
unsigned schema_type_bits(const json_t *names);
bool schema_shape_fits(enum shape shape, const json_t *value);
/* Whether the value is a schema, all the way down: what a reference to the metaschema asks. */
bool schema_is_well_formed(const json_t *value, long *steps);
/* Fills in the names and sources of the children of a rule whose value has the right shape. */
void schema_list_children(struct rule *rule);
const struct child *schema_find_child(const struct rule *rule, const char *name, size_t length);
const struct rule *schema_find_rule(const struct node *node, enum keyword keyword);

/* RFC 3986 section 5.2, without the fragment. Allocated. */
char *schema_resolve_uri(const char *base, const char *reference);

/* JSON Schema's equality, in which 1.0 is 1. The work done is taken from `steps`. */
bool schema_values_equal(const json_t *left, const json_t *right, long *steps);
bool schema_items_unique(const json_t *array, long *steps);
/* Exact for every integer and double. */
long double schema_number(const json_t *number);

#endif
