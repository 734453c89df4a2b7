/* Applies compiled nodes to a value. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/schema/node.h"

enum {
    MAX_STEPS = 4000000,
    MAX_DEPTH = 512,
    BYTES_PER_STEP = 32
};

struct run {
    const struct schema *schema;
    long steps; /* once they are used up every node fails, and the verdict is a refusal */
};

/* One node applied to one value. */
struct visit {
    struct run *run;
    const struct visit *outer;
    const struct node *node;
    const json_t *value;
    const struct json_place *place;
    struct error *error; /* NULL inside an alternative, where failing is no fault */
    bool *evaluated;     /* a flag for each item or member, if an unevaluated* keyword asks */
    unsigned depth;
};

#define REFUSE(visit, ...) schema_fail_at((visit)->error, (visit)->place, __VA_ARGS__)

static bool check_node(struct visit *visit, bool *outer_evaluated);

static bool apply(const struct visit *outer, const struct node *node, struct error *error)
{
    struct visit visit = *outer;

    visit.outer = outer;
    visit.node = node;
    visit.error = error;
    return check_node(&visit, outer->evaluated);
}

/* Applies a node to the item or member at `index`, and marks that as evaluated if it fits. */
static bool descend(const struct visit *outer, const struct node *node, const json_t *value,
                    const char *name, size_t index)
{
    struct json_place place = {outer->place, name, index, 0};
    struct visit visit = {outer->run, outer, node, value, &place, outer->error, NULL, outer->depth};

    if (!check_node(&visit, NULL))
        return false;
    if (outer->evaluated)
        outer->evaluated[index] = true;
    return true;
}

static bool check_type(const struct visit *visit, const struct rule *rule)
{
    const json_t *value = visit->value;

    if ((rule->types & 1U << json_typeof(value)) != 0)
        return true;
    if (json_is_real(value) && (rule->types & 1U << JSON_INTEGER) != 0 &&
        json_real_value(value) == floor(json_real_value(value)))
        return true;
    if (json_is_string(rule->value))
        return REFUSE(visit, "must be of type %s", json_string_value(rule->value));
    return REFUSE(visit, "is of none of the allowed types");
}

static bool check_enum(const struct visit *visit, const struct rule *rule)
{
    for (size_t i = 0; i < json_array_size(rule->value); i++)
        if (schema_values_equal(json_array_get(rule->value, i), visit->value, &visit->run->steps))
            return true;
    return REFUSE(visit, "is not one of the allowed values");
}

static bool check_bound(const struct visit *visit, const struct rule *rule)
{
    bool lower = rule->keyword == KEY_MINIMUM || rule->keyword == KEY_EXCLUSIVE_MINIMUM;
    bool exclusive = rule->keyword >= KEY_EXCLUSIVE_MINIMUM;
    const json_t *bound = rule->value;
    long double margin;

    if (json_is_true(bound))
        bound = json_object_get(visit->node->source, lower ? "minimum" : "maximum");
    if (!json_is_number(bound))
        return true;
    margin = (schema_number(visit->value) - schema_number(bound)) * (lower ? 1 : -1);
    return margin > 0 || (margin == 0 && !exclusive) ||
           REFUSE(visit, "must be %s%s %.15g", lower ? ">" : "<", exclusive ? "" : "=",
                  json_number_value(bound));
}

static bool is_multiple(const json_t *value, const json_t *factor)
{
    double quotient = json_number_value(value) / json_number_value(factor);

    if (json_is_integer(factor))
        return fmodl(schema_number(value), schema_number(factor)) == 0;
    /* Neither 0.0075 nor 0.0001 is exact in binary. */
    return isfinite(quotient) &&
           fabs(quotient - round(quotient)) <= 2 * DBL_EPSILON * fabs(quotient);
}

static size_t count_characters(const struct visit *visit)
{
    const char *text = json_string_value(visit->value);
    size_t length = json_string_length(visit->value);
    size_t count = 0;

    visit->run->steps -= (long)(length / BYTES_PER_STEP);
    for (size_t i = 0; i < length; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

static bool check_count(const struct visit *visit, const struct rule *rule, size_t count,
                        const char *unit)
{
    bool lower = strncmp(schema_keywords[rule->keyword].name, "min", 3) == 0;
    double limit = json_number_value(rule->value);

    return (lower ? (double)count >= limit : (double)count <= limit) ||
           REFUSE(visit, "must have at %s %.15g %s", lower ? "least" : "most", limit, unit);
}

static bool has_member(const struct visit *visit, const char *name, size_t length)
{
    visit->run->steps -= 1 + (long)(length / BYTES_PER_STEP);
    return json_object_getn(visit->value, name, length);
}

static bool check_required(const struct visit *visit, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);

        if (!has_member(visit, json_string_value(name), json_string_length(name)))
            return REFUSE(visit, "\"%.100s\" is required", json_string_value(name));
    }
    return true;
}

static bool check_dependents(const struct visit *visit, const struct rule *rule)
{
    for (const struct child *child = rule->children; child < rule->children + rule->child_count;
         child++)
        if (has_member(visit, child->name, child->name_length) &&
            !(!child->node ? check_required(visit, child->source)
                           : apply(visit, child->node, visit->error)))
            return false;
    return true;
}

static bool is_declared(const struct visit *visit, const char *name, size_t length)
{
    const struct rule *patterns = schema_find_rule(visit->node, KEY_PATTERN_PROPERTIES);

    for (size_t i = 0; patterns && i < patterns->child_count; i++)
        if (regex_search(patterns->children[i].regex, name, length, &visit->run->steps))
            return true;
    return schema_find_child(schema_find_rule(visit->node, KEY_PROPERTIES), name, length);
}

static bool check_name(const struct visit *outer, const struct node *node, const char *name,
                       size_t length)
{
    json_t *value = json_stringn_nocheck(name, length);
    struct visit visit = {outer->run, outer, node, value, .depth = outer->depth};
    bool fits = check_node(&visit, NULL);

    json_decref(value);
    return fits || REFUSE(outer, "\"%.100s\" is not an allowed name", name);
}

static bool check_member(const struct visit *visit, const struct rule *rule, void *member,
                         size_t index)
{
    const char *name = json_object_iter_key(member);
    size_t length = json_object_iter_key_len(member);
    const json_t *value = json_object_iter_value(member);
    const struct child *child = rule->children;

    if ((visit->run->steps -= 1 + (long)(length / BYTES_PER_STEP)) <= 0)
        return false;
    switch (rule->keyword) {
    case KEY_PROPERTIES:
        child = schema_find_child(rule, name, length);
        return !child || descend(visit, child->node, value, name, index);
    case KEY_PATTERN_PROPERTIES:
        for (; child < rule->children + rule->child_count; child++)
            if (regex_search(child->regex, name, length, &visit->run->steps) &&
                !descend(visit, child->node, value, name, index))
                return false;
        return true;
    case KEY_ADDITIONAL_PROPERTIES:
        return is_declared(visit, name, length) || descend(visit, child->node, value, name, index);
    case KEY_PROPERTY_NAMES:
        return check_name(visit, child->node, name, length);
    default:
        return visit->evaluated[index] || descend(visit, child->node, value, name, index);
    }
}

static bool check_members(const struct visit *visit, const struct rule *rule)
{
    json_t *object = (json_t *)visit->value;
    size_t index = 0;

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!check_member(visit, rule, at, index++))
            return false;
    return true;
}

/* prefixItems and items; or, as older drafts spell them, items as an array and additionalItems. */
static bool check_items(const struct visit *visit, const struct rule *rule)
{
    bool by_position = json_is_array(rule->value);
    size_t end = json_array_size(visit->value);
    size_t start = 0;

    if (by_position) {
        end = end < rule->child_count ? end : rule->child_count;
    } else if (rule->keyword != KEY_UNEVALUATED_ITEMS) {
        const struct rule *before = schema_find_rule(visit->node, rule->keyword - 1);

        if (before && json_is_array(before->value))
            start = before->child_count;
        else if (rule->keyword == KEY_ADDITIONAL_ITEMS)
            return true;
    }
    for (size_t i = start; i < end; i++)
        if (!(rule->keyword == KEY_UNEVALUATED_ITEMS && visit->evaluated[i]) &&
            !descend(visit, rule->children[by_position ? i : 0].node,
                     json_array_get(visit->value, i), NULL, i))
            return false;
    return true;
}

static bool check_contains(const struct visit *visit, const struct rule *rule)
{
    const struct rule *least = schema_find_rule(visit->node, KEY_MIN_CONTAINS);
    const struct rule *most = schema_find_rule(visit->node, KEY_MAX_CONTAINS);
    struct visit quiet = *visit;
    size_t count = 0;

    quiet.error = NULL;
    for (size_t i = 0; visit->run->steps > 0 && i < json_array_size(visit->value); i++)
        count += descend(&quiet, rule->children->node, json_array_get(visit->value, i), NULL, i);
    if (!least && count == 0)
        return REFUSE(visit, "has no item of the required kind");
    return (!least || check_count(visit, least, count, "items of the required kind")) &&
           (!most || check_count(visit, most, count, "items of the required kind"));
}

static bool check_reference(const struct visit *visit, const struct rule *rule)
{
    const struct node *target = rule->target;
    struct error *error = visit->error;

    if (!target)
        return schema_is_well_formed(visit->value, &visit->run->steps) ||
               REFUSE(visit, "is not a JSON Schema");
    /* The outermost resource on the way here that has the anchor wins. */
    for (const struct visit *on = rule->anchor ? visit : NULL; on; on = on->outer) {
        const json_t *number = json_object_get(on->node->resource->dynamic_anchors, rule->anchor);

        visit->run->steps--;
        if (number)
            target = visit->run->schema->nodes[json_integer_value(number)];
    }
    return apply(visit, target, error);
}

static bool check_all(const struct visit *visit, const struct rule *rule)
{
    for (size_t i = 0; i < rule->child_count; i++)
        if (!apply(visit, rule->children[i].node, visit->error))
            return false;
    return true;
}

static bool check_alternatives(const struct visit *visit, const struct rule *rule)
{
    bool first_will_do = rule->keyword == KEY_ANY_OF && !visit->evaluated;
    size_t count = 0;

    for (size_t i = 0; i < rule->child_count && !(first_will_do && count > 0); i++)
        count += apply(visit, rule->children[i].node, NULL);
    if (count > 1 && rule->keyword == KEY_ONE_OF)
        return REFUSE(visit, "fits more than one of the alternatives");
    return count > 0 || REFUSE(visit, "fits none of the alternatives");
}

static bool check_condition(const struct visit *visit, const struct rule *rule)
{
    bool holds = apply(visit, rule->children->node, NULL);
    const struct rule *branch = schema_find_rule(visit->node, holds ? KEY_THEN : KEY_ELSE);

    return !branch || check_all(visit, branch);
}

static bool check_rule(const struct visit *visit, const struct rule *rule)
{
    const json_t *value = visit->value;
    long *steps = &visit->run->steps;

    switch (rule->keyword) {
    case KEY_TYPE:
        return check_type(visit, rule);
    case KEY_CONST:
        return schema_values_equal(rule->value, value, steps) ||
               REFUSE(visit, "is not the one allowed value");
    case KEY_ENUM:
        return check_enum(visit, rule);
    case KEY_MINIMUM:
    case KEY_MAXIMUM:
    case KEY_EXCLUSIVE_MINIMUM:
    case KEY_EXCLUSIVE_MAXIMUM:
        return check_bound(visit, rule);
    case KEY_MULTIPLE_OF:
        return is_multiple(value, rule->value) ||
               REFUSE(visit, "must be a multiple of %.15g", json_number_value(rule->value));
    case KEY_MIN_LENGTH:
    case KEY_MAX_LENGTH:
        return check_count(visit, rule, count_characters(visit), "characters");
    case KEY_PATTERN:
        return regex_search(rule->regex, json_string_value(value), json_string_length(value),
                            steps) ||
               REFUSE(visit, "must match %.200s", json_string_value(rule->value));
    case KEY_MIN_ITEMS:
    case KEY_MAX_ITEMS:
        return check_count(visit, rule, json_array_size(value), "items");
    case KEY_MIN_PROPERTIES:
    case KEY_MAX_PROPERTIES:
        return check_count(visit, rule, json_object_size(value), "members");
    case KEY_REQUIRED:
        return check_required(visit, rule->value);
    case KEY_DEPENDENT_REQUIRED:
    case KEY_DEPENDENT_SCHEMAS:
    case KEY_DEPENDENCIES:
        return check_dependents(visit, rule);
    case KEY_PREFIX_ITEMS:
    case KEY_ITEMS:
    case KEY_ADDITIONAL_ITEMS:
    case KEY_UNEVALUATED_ITEMS:
        return check_items(visit, rule);
    case KEY_CONTAINS:
        return check_contains(visit, rule);
    case KEY_UNIQUE_ITEMS:
        return json_is_false(rule->value) || schema_items_unique(value, steps) ||
               REFUSE(visit, "has two equal items");
    case KEY_REF:
    case KEY_DYNAMIC_REF:
        return check_reference(visit, rule);
    case KEY_ALL_OF:
        return check_all(visit, rule);
    case KEY_ANY_OF:
    case KEY_ONE_OF:
        return check_alternatives(visit, rule);
    case KEY_NOT:
        return !apply(visit, rule->children->node, NULL) || REFUSE(visit, "fits a forbidden form");
    case KEY_IF:
        return check_condition(visit, rule);
    default:
        return check_members(visit, rule);
    }
}

/* What a node evaluates counts for the nodes around it only if it fits, so each has its flags. */
static bool check_node(struct visit *visit, bool *outer_evaluated)
{
    const struct node *node = visit->node;
    unsigned type = 1U << json_typeof(visit->value);
    size_t flags = 0;
    bool fits = true;

    if (++visit->depth > MAX_DEPTH)
        visit->run->steps = 0;
    if (outer_evaluated || node->has_unevaluated)
        flags = json_array_size(visit->value) + json_object_size(visit->value);
    if ((visit->run->steps -= 1 + (long)(node->rule_count + flags / BYTES_PER_STEP)) <= 0)
        return false;
    if (json_is_false(node->source))
        return REFUSE(visit, "is not allowed");
    visit->evaluated = flags > 0 ? xcalloc(flags, sizeof(bool)) : NULL;
    for (size_t i = 0; fits && i < node->rule_count; i++)
        if ((schema_keywords[node->rules[i].keyword].applies_to & type) != 0)
            fits = check_rule(visit, &node->rules[i]);
    for (size_t i = 0; fits && outer_evaluated && i < flags; i++)
        outer_evaluated[i] |= visit->evaluated[i];
    free(visit->evaluated);
    return fits;
}

bool schema_validate(const struct schema *schema, const json_t *value, struct error *error)
{
    struct run run = {schema, MAX_STEPS};
    struct visit visit = {&run, NULL, schema->nodes[0], value, .error = error};
    bool fits = value ? check_node(&visit, NULL) : REFUSE(&visit, "a value is required");

    return run.steps > 0 ? fits : REFUSE(&visit, "is too large or too deep to validate");
}
