/* Turns a schema document into nodes, then ties each reference to its node. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/encoding.h"
#include "common/json.h"
#include "common/schema/node.h"
#include "common/text.h"

enum {
    MAX_NODES = 50000,
    MAX_DEPTH = 128,
    MAX_PATTERNS = 1000,
    MAX_URI = 2048
};

struct compiler {
    struct schema *schema;
    json_t *by_address; /* a subschema's address to its node number */
    json_t *by_uri;     /* "URI" and "URI#anchor" to node number */
    size_t pattern_count;
    bool ref_stands_alone; /* up to draft 7, the siblings of $ref mean nothing */
    const char *id_keyword;
    struct error *error;
};

static struct node *compile_node(struct compiler *compiler, const json_t *source,
                                 struct resource *resource, const struct json_place *place);

static struct node *numbered(const struct compiler *compiler, const json_t *number)
{
    return !number ? NULL : compiler->schema->nodes[json_integer_value(number)];
}

static bool refuse(struct compiler *compiler, const struct json_place *place, const char *cause)
{
    return schema_fail_at(compiler->error, place, "%s", cause);
}

static bool is_standard_dialect(const char *uri)
{
    return text_starts_with(uri, "https://json-schema.org/") ||
           text_starts_with(uri, "http://json-schema.org/");
}

static bool choose_dialect(struct compiler *compiler, const json_t *document)
{
    const char *dialect = json_get_text(document, "$schema");

    if (!dialect)
        return true;
    if (!is_standard_dialect(dialect))
        return fail(compiler->error, "/$schema: only the dialects of json-schema.org are known");
    compiler->ref_stands_alone = strstr(dialect, "/draft-0");
    if (strstr(dialect, "/draft-04"))
        compiler->id_keyword = "id";
    return true;
}

static void name_node(struct compiler *compiler, const char *uri, const char *anchor,
                      json_t *number)
{
    char *name = xasprintf("%s#%s", uri, anchor);

    json_object_set_nocheck(compiler->by_uri, name, number);
    free(name);
}

static struct resource *add_resource(struct schema *schema, char *uri, const json_t *root)
{
    struct resource *resource = xmalloc(sizeof(*resource));

    *resource = (struct resource){uri, root, json_object(), schema->resources};
    schema->resources = resource;
    return resource;
}

/* Gives the node the names that references can use: its $id and its anchors. */
static void name_by_ids(struct compiler *compiler, struct node *node, json_t *number)
{
    const char *id = json_get_text(node->source, compiler->id_keyword);
    const char *anchor = json_get_text(node->source, "$anchor");
    const char *dynamic = json_get_text(node->source, "$dynamicAnchor");

    if (id && *id == '#')
        anchor = id + 1;
    else if (id)
        node->resource = add_resource(compiler->schema, schema_resolve_uri(node->resource->uri, id),
                                      node->source);
    if (node->resource->root == node->source)
        name_node(compiler, node->resource->uri, "", number);
    if (anchor && *anchor != '\0')
        name_node(compiler, node->resource->uri, anchor, number);
    if (dynamic && *dynamic != '\0') {
        name_node(compiler, node->resource->uri, dynamic, number);
        json_object_set(node->resource->dynamic_anchors, dynamic, number);
    }
}

static bool compile_pattern(struct compiler *compiler, const char *source, size_t length,
                            struct regex **regex, const struct json_place *place)
{
    struct error cause;

    if (++compiler->pattern_count > MAX_PATTERNS)
        return refuse(compiler, place, "the schema has too many patterns");
    *regex = regex_compile(source, length, &cause);
    return *regex || refuse(compiler, place, cause.text);
}

static bool compile_rule(struct compiler *compiler, struct node *node, struct rule *rule,
                         const struct json_place *place)
{
    if (!schema_shape_fits(schema_keywords[rule->keyword].shape, rule->value))
        return refuse(compiler, place, "not a value that this keyword takes");
    if (rule->keyword == KEY_TYPE)
        rule->types = schema_type_bits(rule->value);
    if (rule->keyword == KEY_PATTERN)
        return compile_pattern(compiler, json_string_value(rule->value),
                               json_string_length(rule->value), &rule->regex, place);
    schema_list_children(rule);
    for (size_t i = 0; i < rule->child_count; i++) {
        struct child *child = &rule->children[i];
        struct json_place inner = {place, child->name, i, place->depth + 1};

        if (rule->keyword == KEY_PATTERN_PROPERTIES &&
            !compile_pattern(compiler, child->name, child->name_length, &child->regex, &inner))
            return false;
        if (json_is_array(child->source))
            continue;
        child->node = compile_node(compiler, child->source, node->resource,
                                   child->source == rule->value ? place : &inner);
        if (!child->node)
            return false;
    }
    return true;
}

static bool compile_rules(struct compiler *compiler, struct node *node,
                          const struct json_place *place)
{
    bool only_ref = compiler->ref_stands_alone && json_object_get(node->source, "$ref");
    size_t room = json_object_size(node->source);

    node->rules = xcalloc(room < KEY_COUNT ? room : KEY_COUNT, sizeof(*node->rules));
    for (enum keyword keyword = 0; keyword < KEY_COUNT; keyword++) {
        const char *name = schema_keywords[keyword].name;
        const json_t *value = json_object_get(node->source, name);
        struct json_place inner = {place, name, 0, !place ? 1 : place->depth + 1};

        if (!value || (only_ref && keyword != KEY_REF && keyword < KEY_DEFS))
            continue;
        if (inner.depth > MAX_DEPTH)
            return fail(compiler->error, "the schema is nested deeper than %d", MAX_DEPTH);
        node->has_unevaluated |=
            keyword == KEY_UNEVALUATED_ITEMS || keyword == KEY_UNEVALUATED_PROPERTIES;
        node->rules[node->rule_count] = (struct rule){keyword, .value = value};
        if (!compile_rule(compiler, node, &node->rules[node->rule_count++], &inner))
            return false;
    }
    return true;
}

static struct node *compile_node(struct compiler *compiler, const json_t *source,
                                 struct resource *resource, const struct json_place *place)
{
    struct schema *schema = compiler->schema;
    const char *address = (const char *)&source;
    struct node *node =
        numbered(compiler, json_object_getn(compiler->by_address, address, sizeof(void *)));
    json_t *number;

    if (node)
        return node;
    if (schema->node_count == MAX_NODES) {
        error_set(compiler->error, "the schema has more than %d parts", MAX_NODES);
        return NULL;
    }
    node = xcalloc(1, sizeof(*node));
    node->source = source;
    node->resource = resource;
    number = json_integer((json_int_t)schema->node_count);
    *ARRAY_PUSH(schema->nodes, schema->node_count) = node;
    json_object_setn_new_nocheck(compiler->by_address, address, sizeof(void *), number);
    name_by_ids(compiler, node, number);
    if (strlen(node->resource->uri) > MAX_URI) {
        refuse(compiler, place, "its $id is too long");
        return NULL;
    }
    return compile_rules(compiler, node, place) ? node : NULL;
}

static struct node *find_named(const struct compiler *compiler, const char *uri, const char *anchor)
{
    char *name = xasprintf("%s#%s", uri, anchor);
    struct node *node = numbered(compiler, json_object_get(compiler->by_uri, name));

    free(name);
    return node;
}

static bool link_reference(struct compiler *compiler, const struct node *node, struct rule *rule)
{
    const char *reference = json_string_value(rule->value);
    const char *hash = strchr(reference, '#');
    char *uri = schema_resolve_uri(node->resource->uri, reference);
    char *fragment = percent_decode(!hash ? "" : hash + 1);
    const struct node *named = find_named(compiler, uri, *fragment == '/' ? "" : fragment);
    const json_t *source = !named ? NULL : named->source;
    bool linked = false;

    if (*fragment == '/')
        source = json_at(source, fragment);
    if (named && schema_shape_fits(SHAPE_SCHEMA, source)) {
        rule->target = compile_node(compiler, source, named->resource, NULL);
        linked = rule->target;
    } else if (!named && *fragment == '\0' && is_standard_dialect(uri) &&
               text_ends_with(uri, "/schema")) {
        linked = true;
    } else {
        error_set(compiler->error, "$ref \"%.200s\" names no schema in this document", reference);
    }
    if (linked && rule->keyword == KEY_DYNAMIC_REF) {
        const char *anchor = json_get_text(source, "$dynamicAnchor");

        rule->anchor = anchor && strcmp(anchor, fragment) == 0 ? anchor : NULL;
    }
    free(fragment);
    free(uri);
    return linked;
}

/* A pointer may lead under an unknown keyword, so the list of nodes grows during the loop. */
static bool link_references(struct compiler *compiler)
{
    for (size_t i = 0; i < compiler->schema->node_count; i++) {
        const struct node *node = compiler->schema->nodes[i];

        for (struct rule *rule = node->rules; rule < node->rules + node->rule_count; rule++)
            if ((rule->keyword == KEY_REF || rule->keyword == KEY_DYNAMIC_REF) &&
                !link_reference(compiler, node, rule))
                return false;
    }
    return true;
}

struct schema *schema_compile(const json_t *document, struct error *error)
{
    struct schema *schema = xcalloc(1, sizeof(*schema));
    struct compiler compiler = {schema, json_object(), json_object(), .id_keyword = "$id",
                                .error = error};
    struct resource *root = add_resource(schema, xstrdup("schema:/"), document);
    bool compiled = false;

    schema->document = json_incref((json_t *)document);
    if (!schema_shape_fits(SHAPE_SCHEMA, document))
        error_set(error, "a schema is an object or a boolean");
    else
        compiled = choose_dialect(&compiler, document) &&
                   compile_node(&compiler, document, root, NULL) && link_references(&compiler);
    json_decref(compiler.by_address);
    json_decref(compiler.by_uri);
    if (compiled)
        return schema;
    schema_free(schema);
    return NULL;
}

static void free_node(struct node *node)
{
    for (struct rule *rule = node->rules; rule < node->rules + node->rule_count; rule++) {
        for (size_t i = 0; i < rule->child_count; i++)
            regex_free(rule->children[i].regex);
        regex_free(rule->regex);
        free(rule->children);
    }
    free(node->rules);
    free(node);
}

void schema_free(struct schema *schema)
{
    if (!schema)
        return;
    for (size_t i = 0; i < schema->node_count; i++)
        free_node(schema->nodes[i]);
    while (schema->resources) {
        struct resource *resource = schema->resources;

        schema->resources = resource->next;
        json_decref(resource->dynamic_anchors);
        free(resource->uri);
        free(resource);
    }
    json_decref(schema->document);
    free(schema->nodes);
    free(schema);
}
