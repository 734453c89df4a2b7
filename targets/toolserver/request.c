#include "targets/toolserver/request.h"

#include "common/mcp/protocol.h"
#include "common/text.h"

#include <string.h>

const char *request_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);

    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static int refuse(struct error *error, enum rpc_code code, const char *cause)
{
    error_set(error, "%s", cause);
    return code;
}

static int parse_meta(struct request *request, struct error *error)
{
    const json_t *meta = json_object_get(request->params, "_meta");

    if (!json_object_get(meta, MCP_META_VERSION))
        return 0;
    request->revision = json_get_text_or(meta, MCP_META_VERSION, "");
    if (!text_equal(request_text(meta, MCP_META_VERSION), MCP_MODERN))
        return refuse(error, RPC_UNSUPPORTED_VERSION, "unsupported protocol version");
    if (request->id && !json_is_object(json_object_get(meta, MCP_META_CAPABILITIES)))
        return refuse(error, RPC_INVALID_PARAMS, "_meta lacks " MCP_META_CAPABILITIES);
    return 0;
}

int request_parse(struct request *request, const char *line, size_t length, struct error *error)
{
    /* With NUL allowed here, a call that holds one is refused under its own id. */
    json_t *root =
        json_loadb(line, length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);
    json_t *id = json_object_get(root, "id");

    *request = (struct request){.root = root};
    if (!root)
        return refuse(error, RPC_PARSE_ERROR, "the line is not strict JSON");
    if (json_object_get(root, "result") || json_object_get(root, "error"))
        return 0;
    if (id && !json_is_string(id) && !json_is_integer(id))
        return refuse(error, RPC_INVALID_REQUEST, "an id is a string or an integer");
    request->id = id;
    request->method = request_text(root, "method");
    request->params = json_object_get(root, "params");
    if (!request->method || !text_equal(request_text(root, "jsonrpc"), "2.0") ||
        (request->params && !json_is_object(request->params)))
        return refuse(error, RPC_INVALID_REQUEST, "the line is not a JSON-RPC 2.0 request");
    return parse_meta(request, error);
}
