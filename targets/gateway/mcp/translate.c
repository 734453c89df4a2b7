#include "targets/gateway/mcp/translate.h"

#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/policy/mirror.h"

#include <string.h>

enum {
    LEGACY_UNKNOWN_RESOURCE = -32002
};

const char *translate_legacy_revision(const char *name)
{
    static const char *const revisions[] = {MCP_NEWEST_LEGACY, "2025-06-18", "2025-03-26",
                                            "2024-11-05"};

    for (size_t i = 0; i < COUNT_OF(revisions); i++)
        if (text_equal(name, revisions[i]))
            return revisions[i];
    return NULL;
}

json_t *translate_own_identity(void)
{
    return json_pack("{ss ss}", "name", "assay-gateway", "version", ASSAY_VERSION);
}

/* Only their names and those of their options are kept, so a session stays small. */
json_t *translate_capabilities(const json_t *capabilities)
{
    static const char *const relayed[][3] = {
        {"sampling", "tools", "context"}, {"elicitation", "form", "url"}, {"roots"}};
    json_t *kept = json_object();

    for (size_t i = 0; i < COUNT_OF(relayed); i++) {
        const json_t *given = json_object_get(capabilities, relayed[i][0]);

        if (!json_is_object(given))
            continue;

        json_t *options = json_ensure_object(kept, relayed[i][0]);

        for (size_t j = 1; j < COUNT_OF(relayed[i]); j++)
            if (json_object_get(given, relayed[i][j]))
                json_ensure_object(options, relayed[i][j]);
    }
    return kept;
}

void translate_stamp(json_t *params, const json_t *capabilities)
{
    json_t *meta = json_ensure_object(params, "_meta");

    json_object_set_new(meta, MCP_META_VERSION, json_string(MCP_MODERN));
    json_object_set_new(meta, MCP_META_CAPABILITIES, translate_capabilities(capabilities));
    json_object_set_new(meta, MCP_META_CLIENT, translate_own_identity());
}

static void strip_modern_fields(json_t *params)
{
    json_t *meta = json_object_get(params, "_meta");

    json_object_del(meta, MCP_META_VERSION);
    json_object_del(meta, MCP_META_CAPABILITIES);
    json_object_del(meta, MCP_META_CLIENT);
    json_object_del(meta, MCP_META_LOG_LEVEL);
    if (meta && json_object_size(meta) == 0)
        json_object_del(params, "_meta");
}

static void strip_prefix(const struct request *request)
{
    size_t length = strlen(request->upstream->config->prefix);
    json_t *reference = json_object_get(request->params, "ref");
    bool completing = text_equal(request->method, "completion/complete");

    if (length > 0 && request->name && !kind_has_uri(request->kind))
        json_object_set_new(completing ? reference : request->params, "name",
                            json_string(request->name + length));
}

void translate_request(struct request *request)
{
    const struct upstream *upstream = request->upstream;

    strip_prefix(request);
    if (!upstream_modern(upstream)) {
        strip_modern_fields(request->params);
    } else if (!request->modern) {
        translate_stamp(request->params, request->capabilities);
        json_set_text(json_object_get(request->params, "_meta"), MCP_META_LOG_LEVEL,
                      log_level_name(request->log_level));
    }
    if (upstream->config->url && !request->pending.headers) {
        request->pending.headers = json_object();
        if (upstream_modern(upstream))
            mirror_write_parameters(request->pending.headers, request);
    }
}

static bool is_cacheable(const char *method)
{
    return text_ends_with(method, "/list") || text_equal(method, "resources/read") ||
           text_equal(method, "server/discover");
}

/* What a user sees depends on their token, so nothing may be cached for others. */
void translate_result(const struct request *request, json_t *result)
{
    if (!request->modern) {
        json_object_del(result, "resultType");
        json_object_del(result, "ttlMs");
        json_object_del(result, "cacheScope");
        return;
    }
    if (!json_object_get(result, "resultType"))
        json_object_set_new_nocheck(result, "resultType", json_string_nocheck("complete"));
    if (is_cacheable(request->method)) {
        json_object_set_new(result, "ttlMs", json_integer(json_get_integer(result, "ttlMs", 0)));
        json_object_set_new(result, "cacheScope", json_string("private"));
    }
}

int translate_error(const struct request *request, json_t *error)
{
    json_int_t code = json_get_integer(error, "code", 0);

    if (!json_get_text(error, "message"))
        json_set_text(error, "message", "the upstream failed");
    if (!request->modern)
        return 200;
    if (code == LEGACY_UNKNOWN_RESOURCE)
        json_object_set_new(error, "code", json_integer(RPC_INVALID_PARAMS));
    if (code <= RPC_HEADER_MISMATCH && code >= RPC_UNSUPPORTED_VERSION)
        return 400;
    return code == RPC_UNKNOWN_METHOD ? 404 : 200;
}
