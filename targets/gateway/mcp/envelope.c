#include "targets/gateway/mcp/envelope.h"

#include "common/alloc.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/wire.h"

#include <string.h>
#include <utf8proc.h>

enum {
    MAX_ID = 1024,
    MAX_METHOD = 256
};

/* Upper, then lower: that also joins the long s with s, and the Kelvin sign with k. */
static int32_t next_folded(const char **text)
{
    int32_t code = 0;
    ssize_t size = utf8proc_iterate((const uint8_t *)*text, -1, &code);

    *text += size > 0 ? size : 1;
    return utf8proc_tolower(utf8proc_toupper(code));
}

bool envelope_key_confusable(const char *key, const char *known)
{
    if (strcmp(key, known) == 0)
        return false;
    while (*key && *known)
        if (next_folded(&key) != next_folded(&known))
            return false;
    return !*key && !*known;
}

/* Each key that the gateway judges or rewrites must have no twin that a server could prefer. */
static bool has_no_twins(const json_t *object, struct error *error)
{
    static const char *const judged[] = {
        "name", "arguments", "_meta",  MCP_META_VERSION, MCP_META_CAPABILITIES, "uri",
        "ref",  "type",      "taskId", "requestState",   "progressToken"};
    const char *key;
    json_t *member;

    json_object_foreach ((json_t *)object, key, member) {
        size_t exact = 0;

        while (exact < COUNT_OF(judged) && strcmp(key, judged[exact]) != 0)
            exact++;
        for (size_t i = 0; exact == COUNT_OF(judged) && i < COUNT_OF(judged); i++)
            if (envelope_key_confusable(key, judged[i]))
                return fail(error, "\"%s\" must be spelt \"%s\"", key, judged[i]);
    }
    return true;
}

static bool has_only_known_members(const json_t *message, struct error *error)
{
    static const char *const members[] = {"jsonrpc", "id", "method", "params", "result", "error"};
    size_t known = 0;

    for (size_t i = 0; i < COUNT_OF(members) && known < json_object_size(message); i++)
        known += json_object_get(message, members[i]) != NULL;
    return known == json_object_size(message) ||
           fail(error, "the message has a member that JSON-RPC does not define");
}

bool envelope_id_valid(const json_t *id)
{
    return json_is_number(id) || (json_is_string(id) && json_string_length(id) <= MAX_ID);
}

static bool check_call(const json_t *message, struct error *error)
{
    const char *method = wire_text(message, "method");
    const json_t *params = json_object_get(message, "params");
    const json_t *meta = json_object_get(params, "_meta");
    const json_t *progress = json_object_get(meta, "progressToken");

    if (!method || strlen(method) > MAX_METHOD)
        return fail(error, "the method must be a short string");
    if (json_object_size(message) !=
        2U + (params != NULL) + (json_object_get(message, "id") != NULL))
        return fail(error, "a request has no result or error");
    if ((params && !json_is_object(params)) || (meta && !json_is_object(meta)))
        return fail(error, "params and _meta must be objects");
    if (progress && !envelope_id_valid(progress))
        return fail(error, "progressToken must be a short string or a number");
    return has_no_twins(params, error) && has_no_twins(meta, error) &&
           has_no_twins(json_object_get(params, "ref"), error);
}

static bool check(const json_t *message, struct error *error)
{
    const json_t *id = json_object_get(message, "id");

    if (!text_equal(wire_text(message, "jsonrpc"), "2.0"))
        return fail(error, "not a JSON-RPC 2.0 message");
    if (!has_only_known_members(message, error))
        return false;
    if (id && !envelope_id_valid(id))
        return fail(error, "the id must be a short string or a number");
    if (json_object_get(message, "method"))
        return check_call(message, error);
    return (id && json_object_size(message) == 3 &&
            (json_is_object(json_object_get(message, "result")) ||
             json_is_object(json_object_get(message, "error")))) ||
           fail(error, "the message is neither a request nor a response");
}

enum envelope envelope_check(const json_t *message, struct error *error)
{
    if (!check(message, error))
        return ENVELOPE_INVALID;
    if (!json_object_get(message, "method"))
        return ENVELOPE_RESPONSE;
    return json_object_get(message, "id") ? ENVELOPE_REQUEST : ENVELOPE_NOTIFICATION;
}
