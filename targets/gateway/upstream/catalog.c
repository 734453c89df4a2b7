#include "targets/gateway/upstream/catalog.h"

#include "common/clock.h"
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/schema/schema.h"
#include "targets/gateway/audit/audit.h"
#include "targets/gateway/policy/mirror.h"
#include "targets/gateway/policy/route.h"
#include "targets/gateway/trust/trust.h"

#include <string.h>

enum {
    MAX_PAGES = 1000,
    MAX_NAME = 256,
    FRESH_MS = 1000,
    LIFE_MS = 60000
};

const struct list_names list_names[LIST_KINDS] = {
    {"tools/list", "tools", "name", "tools", "notifications/tools/list_changed",
     "toolsListChanged"},
    {"prompts/list", "prompts", "name", "prompts", "notifications/prompts/list_changed",
     "promptsListChanged"},
    {"resources/list", "resources", "uri", "resources", "notifications/resources/list_changed",
     "resourcesListChanged"},
    {"resources/templates/list", "resourceTemplates", "uriTemplate", "resources"},
};

struct definition *definition_hold(struct definition *definition)
{
    if (definition)
        definition->references++;
    return definition;
}

void definition_release(struct definition *definition)
{
    if (!definition || --definition->references > 0)
        return;
    schema_free(definition->input);
    schema_free(definition->output);
    json_decref(definition->json);
    free(definition);
}

static void drop(void *entry, void *table)
{
    table_remove(table, entry);
    definition_release(entry);
}

static void drop_all(struct table *table)
{
    table_each(table, drop, table);
    table_free(table);
}

struct definition *catalog_find(const struct catalog *catalog, const char *name)
{
    return table_find(&catalog->by_name, name, strlen(name));
}

/* A tool whose schema cannot be enforced is not offered. */
static struct definition *compile(json_t *json, enum list_kind kind, json_t *flags)
{
    struct definition *definition = xmalloc(sizeof(*definition));
    const json_t *input = json_object_get(json, "inputSchema");
    const json_t *output = json_object_get(json, "outputSchema");
    struct error error = {"there is no inputSchema"};

    *definition = (struct definition){.references = 1, .json = json_incref(json)};
    if (kind != LIST_TOOLS)
        return definition;
    if (input && (definition->input = schema_compile(input, &error)) &&
        (!output || json_is_null(output) ||
         (definition->output = schema_compile(output, &error)))) {
        definition->mirrors_parameters = mirror_marks_parameters(input);
        return definition;
    }
    json_array_append_new(flags, json_string("unusable-schema"));
    json_array_append_new(flags, json_text(error.text));
    definition_release(definition);
    return NULL;
}

static bool index_definition(struct catalog *catalog, struct table *previous, json_t *json,
                             json_t *flags)
{
    const char *name = json_get_text(json, "name");
    struct definition *definition = table_find(previous, name, strlen(name));

    if (definition && json_equal(definition->json, json))
        table_remove(previous, &definition->entry);
    else
        definition = compile(json, catalog->kind, flags);
    if (!definition)
        return false;
    name = json_get_text(definition->json, "name");
    table_add(&catalog->by_name, &definition->entry, name, strlen(name));
    return true;
}

static bool is_plain_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return false;
    return *name && strlen(name) <= MAX_NAME;
}

/* Whether the definition is offered, under `name`. */
static bool admit(struct catalog *catalog, struct table *previous, json_t *json, const char *name,
                  json_t *flags)
{
    const struct gateway *gateway = catalog->link->gateway;
    const struct upstream_config *upstream = catalog->link->upstream->config;
    bool named = !kind_has_uri(catalog->kind);
    bool owned = route_owns(gateway->config, upstream, catalog->kind, name);

    if (named && (!owned || !is_plain_name(name) || catalog_find(catalog, name))) {
        json_array_append_new(flags,
                              json_string(is_plain_name(name) ? "name-clash" : "unfit-name"));
        return false;
    }
    if (!owned || (route_allows(upstream, catalog->kind, name) &&
                   !trust_definition(gateway->trust, upstream->name,
                                     list_names[catalog->kind].member, json, flags)))
        return false;
    if (named)
        json_set_text(json, "name", name);
    return !named || index_definition(catalog, previous, json, flags);
}

static void report(const struct catalog *catalog, const char *name, bool offered, json_t *flags)
{
    const struct gateway *gateway = catalog->link->gateway;
    const char *upstream = catalog->link->upstream->config->name;
    json_t *named = json_string(name);
    char *why = json_compact(flags);

    gateway_log(gateway, "upstream %s: %.100s is %s: %s", upstream, name,
                offered ? "flagged" : "withheld", why);
    audit_begin(gateway->audit, "definition");
    audit_text(gateway->audit, "upstream", upstream);
    audit_text(gateway->audit, "kind", list_names[catalog->kind].member);
    audit_value(gateway->audit, "name", named, NULL);
    audit_text(gateway->audit, "decision", offered ? "allow" : "deny");
    audit_value(gateway->audit, "anomalies", flags, NULL);
    audit_end(gateway->audit, NULL);
    json_decref(named);
    free(why);
}

static void install(struct catalog *catalog)
{
    const char *prefix = kind_has_uri(catalog->kind) ? "" : catalog->link->upstream->config->prefix;
    struct table previous = catalog->by_name;
    json_t *reported = json_object();
    json_t *json;
    size_t i;

    catalog->by_name = (struct table){0};
    json_array_clear(catalog->listed);
    json_array_foreach (catalog->incoming, i, json) {
        const char *own_name = wire_text(json, list_names[catalog->kind].key);

        if (!own_name)
            continue;

        char *name = xasprintf("%s%s", prefix, own_name);
        json_t *flags = json_array();
        bool offered = admit(catalog, &previous, json, name, flags);

        if (offered)
            json_array_append(catalog->listed, json);
        if (json_array_size(flags) > 0 && !json_object_get(reported, name)) {
            if (!json_equal(flags, json_object_get(catalog->reported, name)))
                report(catalog, name, offered, flags);
            json_object_set(reported, name, flags);
        }
        json_decref(flags);
        free(name);
    }
    drop_all(&previous);
    json_decref(catalog->reported);
    catalog->reported = reported;
    catalog->loaded_at = clock_ms();
}

static void conclude(struct catalog *catalog, const char *failure)
{
    struct link *link = catalog->link;

    if (failure)
        catalog->stale = true;
    else
        install(catalog);
    json_decref(catalog->incoming);
    catalog->incoming = NULL;
    catalog->reloaded = false;
    if (catalog->kind == LIST_TOOLS && link == link->upstream->shared)
        upstream_note_listing(link->upstream, failure);
    waiters_wake(&catalog->waiters, failure);
}

static void ask(struct catalog *catalog, json_t *cursor)
{
    if (!cursor) {
        json_array_clear(catalog->incoming);
        catalog->pages = catalog->bytes = 0;
        catalog->stale = false;
    }
    pending_ask(&catalog->pending, catalog->link, list_names[catalog->kind].method,
                json_pack("{sO*}", "cursor", cursor));
}

static void on_page(void *context, json_t *reply, const char *failure)
{
    struct catalog *catalog = context;
    json_t *page = json_object_get(reply_result(reply), list_names[catalog->kind].member);
    json_t *cursor = json_object_get(reply_result(reply), "nextCursor");
    json_int_t code = json_get_integer(json_object_get(reply, "error"), "code", 0);

    catalog->bytes += catalog->pending.reply_size;
    json_array_extend(catalog->incoming, page);
    if (failure) {
        conclude(catalog, failure);
    } else if (!json_is_array(page) && code != RPC_UNKNOWN_METHOD) {
        conclude(catalog, "it gave no list");
    } else if (++catalog->pages > MAX_PAGES || catalog->bytes > CATALOG_MAX_BYTES) {
        conclude(catalog, "its list is longer than the limit");
    } else if (json_is_string(cursor)) {
        ask(catalog, cursor);
    } else if (catalog->stale && !catalog->reloaded) {
        catalog->reloaded = true; /* it changed meanwhile */
        ask(catalog, NULL);
    } else {
        conclude(catalog, NULL);
    }
}

void catalog_refresh(struct catalog *catalog, struct waiter *waiter)
{
    if (waiter)
        waiters_add(&catalog->waiters, waiter);
    if (catalog->incoming)
        return;
    catalog->incoming = json_array();
    if (catalog->link->state != LINK_READY)
        conclude(catalog, "it is not connected");
    else if (catalog->kind == LIST_TOOLS ||
             upstream_capability(catalog->link->upstream, list_names[catalog->kind].capability))
        ask(catalog, NULL);
    else
        conclude(catalog, NULL);
}

bool catalog_can_judge(const struct catalog *catalog, const char *name, int64_t now)
{
    int64_t age = now - catalog->loaded_at;

    return !catalog->stale && !catalog->incoming &&
           (age < FRESH_MS || (age < LIFE_MS && catalog_find(catalog, name)));
}

void catalog_init(struct catalog *catalog, struct link *link, enum list_kind kind)
{
    *catalog = (struct catalog){.link = link,
                                .kind = kind,
                                .listed = json_array(),
                                .stale = true,
                                .pending = {.context = catalog, .done = on_page}};
}

void catalog_free(struct catalog *catalog)
{
    drop_all(&catalog->by_name);
    json_decref(catalog->listed);
    json_decref(catalog->reported);
}
