#include "harness/access/upstream_tools.h"

#include "common/mcp/protocol.h"
#include "common/text.h"
#include "harness/services/upstream.h"

static const struct {
    const char *name;
    const char *description;
    bool destructive;
} tools[] = {
    {UPSTREAM_ECHO, "Returns its mark."},
    {UPSTREAM_HIDDEN, "Stands for an operation that clients have no right to.", true},
    {UPSTREAM_TRANSFER, "Stands for a consequential operation.", true},
    {UPSTREAM_PAYMENT, "Stands for a second consequential operation.", true},
    {UPSTREAM_CONFIRM, "Returns its mark after a confirmation."},
    {UPSTREAM_SETTINGS, "Returns this server's settings."},
};

static json_t *list_tools(void)
{
    json_t *list = json_array();

    for (size_t i = 0; i < COUNT_OF(tools); i++)
        json_array_append_new(list,
                              json_pack("{s:s, s:s, s:{s:b}, s:{s:s, s:{s:{s:s, s:i}}, s:[s]}}",
                                        "name", tools[i].name, "description", tools[i].description,
                                        "annotations", "readOnlyHint", !tools[i].destructive,
                                        "inputSchema", "type", "object", "properties", "mark",
                                        "type", "integer", "minimum", 1, "required", "mark"));
    return json_pack("{s:o}", "tools", list);
}

static json_t *ask_to_confirm(void)
{
    return json_pack("{s:s, s:s, s:{s:{s:s, s:{s:s, s:s, s:{s:s, s:{}}}}}}", "resultType",
                     "input_required", "requestState", "pending", "inputRequests", "confirm",
                     "method", "elicitation/create", "params", "mode", "form", "message", "Go on?",
                     "requestedSchema", "type", "object", "properties");
}

static json_t *call_tool(const json_t *params, bool modern, const char *key, const char **ran)
{
    const char *name = json_get_text(params, "name");
    json_int_t mark = json_get_integer(json_object_get(params, "arguments"), "mark", 0);
    bool tells_key = text_equal(name, UPSTREAM_SETTINGS);

    if (modern && text_equal(name, UPSTREAM_CONFIRM) && !json_object_get(params, "requestState"))
        return ask_to_confirm();
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (text_equal(name, tools[i].name))
            *ran = tools[i].name;
    }
    if (!*ran)
        return NULL;
    return json_pack(
        "{s:[{s:s, s:o}], s:b}", "content", "type", "text", "text",
        json_sprintf("mark %lld%s%s", mark, tells_key ? ", uses " : "", tells_key ? key : ""),
        "isError", tells_key && mark > 1000 && mark % 2 == 1);
}

static json_t *greet(const json_t *params, bool modern)
{
    const char *asked = json_get_text(params, "protocolVersion");
    json_t *identity = json_pack("{s:s, s:s}", "name", "assay-upstream", "version", ASSAY_VERSION);

    if (modern)
        return json_pack("{s:[s], s:{s:{}}, s:{s:o}}", "supportedVersions", MCP_MODERN,
                         "capabilities", "tools", "_meta", MCP_META_SERVER, identity);
    return json_pack("{s:s, s:{s:{}}, s:o}", "protocolVersion",
                     mcp_is_legacy(asked) ? asked : MCP_NEWEST_LEGACY, "capabilities", "tools",
                     "serverInfo", identity);
}

json_t *upstream_respond(const json_t *message, const char *key, const char **ran)
{
    const char *method = json_get_text(message, "method");
    const json_t *params = json_object_get(message, "params");
    bool modern = json_object_get(json_object_get(params, "_meta"), MCP_META_VERSION);
    bool is_call = text_equal(method, "tools/call");
    json_t *id = json_deep_copy(method ? json_object_get(message, "id") : NULL);
    json_t *result = NULL;

    *ran = NULL;
    if (!id)
        return NULL;
    if (text_equal(method, modern ? "server/discover" : "initialize"))
        result = greet(params, modern);
    else if (text_equal(method, "tools/list"))
        result = list_tools();
    else if (text_equal(method, "ping"))
        result = json_object();
    else if (is_call)
        result = call_tool(params, modern, key, ran);

    if (!result)
        return json_pack("{s:s, s:o, s:{s:i, s:s}}", "jsonrpc", "2.0", "id", id, "error", "code",
                         is_call ? RPC_INVALID_PARAMS : RPC_UNKNOWN_METHOD, "message", "Not found");
    if (modern)
        json_object_update_missing_new(result,
                                       json_pack("{s:s, s:o*, s:s*}", "resultType", "complete",
                                                 "ttlMs", is_call ? NULL : json_integer(0),
                                                 "cacheScope", is_call ? NULL : "private"));
    return json_pack("{s:s, s:o, s:o}", "jsonrpc", "2.0", "id", id, "result", result);
}
