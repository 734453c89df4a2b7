#include "targets/gateway/policy/access.h"

#include "common/json.h"
#include "common/schema/schema.h"
#include "common/text.h"
#include "targets/gateway/mcp/envelope.h"
#include "targets/gateway/policy/route.h"

#include <string.h>

enum {
    OTHER_MESSAGES_FACTOR = 10,
    OTHER_MESSAGES_FLOOR = 50
};

bool access_allowlisted(const struct request *request)
{
    return route_allows(request->upstream->config, request->kind, request->name);
}

bool access_scope_grants(const struct principal *principal, enum list_kind kind, const char *name)
{
    for (size_t i = 0; i < json_array_size(principal->scopes); i++) {
        const char *scope = json_string_value(json_array_get(principal->scopes, i));

        if (text_equal(scope, "*") ||
            (kind == LIST_TOOLS
                 ? text_starts_with(scope, "tools:") && glob_matches(scope + strlen("tools:"), name)
                 : text_equal(scope, list_names[kind].capability)))
            return true;
    }
    return false;
}

bool access_in_scope(const struct request *request)
{
    return access_scope_grants(request->principal, request->kind, request->name);
}

/* Other requests have a bucket of their own, so that a low rate still lets a client connect. */
bool access_within_rate(const struct request *request, bool is_call)
{
    struct account *account = request->principal->account;
    size_t rate = request->gateway->config->limits.rate;

    if (is_call || rate == 0)
        return bucket_take(&account->calls, rate, request->started);
    return bucket_take(&account->other_messages,
                       rate * OTHER_MESSAGES_FACTOR + OTHER_MESSAGES_FLOOR, request->started);
}

/* A server that ignores case would read "PATH" as the "path" that the schema constrains. */
static bool keys_are_exact(const json_t *schema, const json_t *value, struct error *error)
{
    json_t *properties = json_object_get(schema, "properties");
    const char *key;
    const char *known;
    json_t *member;
    json_t *property;
    size_t i;

    json_array_foreach (value, i, member)
        if (!keys_are_exact(json_object_get(schema, "items"), member, error))
            return false;
    json_object_foreach (properties ? (json_t *)value : NULL, key, member) {
        const json_t *declared = json_object_get(properties, key);

        if (declared && !keys_are_exact(declared, member, error))
            return false;
        json_object_foreach (declared ? NULL : properties, known, property)
            if (envelope_key_confusable(key, known))
                return fail(error, "\"%.80s\" must be spelt \"%.80s\"", key, known);
    }
    return true;
}

bool access_arguments_valid(const struct request *request, struct error *error)
{
    const struct definition *tool = request->definition;
    json_t *arguments = json_object_get(request->params, "arguments");
    json_t *none = arguments ? NULL : json_object();
    bool valid = schema_validate(tool->input, arguments ? arguments : none, error) &&
                 keys_are_exact(json_object_get(tool->json, "inputSchema"), arguments, error);

    json_decref(none);
    return valid;
}

bool access_output_valid(const struct definition *tool, const json_t *result, struct error *error)
{
    if (!tool || !tool->output || json_is_true(json_object_get(result, "isError")))
        return true;

    const json_t *structured = json_object_get(result, "structuredContent");

    if (!structured)
        return fail(error, "it lacks the structuredContent that its output schema promises");
    return schema_validate(tool->output, structured, error) ||
           fail_within(error, "it does not fit the output schema");
}

json_t *access_listing(const struct request *request)
{
    const struct list_names *names = &list_names[request->kind];
    json_t *visible = json_array();
    json_t *definition;
    size_t at;

    for (size_t i = 0; i < request->gateway->config->upstream_count; i++) {
        const struct link *link = request->listed_links[i];

        json_array_foreach (link ? link->catalogs[request->kind].listed : NULL, at, definition) {
            const char *name = json_get_text(definition, names->key);

            if (route_allows(link->upstream->config, request->kind, name) &&
                access_scope_grants(request->principal, request->kind, name))
                json_array_append(visible, definition);
        }
    }
    return json_pack("{so}", names->member, visible);
}
