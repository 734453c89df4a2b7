/* Answers what a server asks of its client. */
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "harness/client/internal.h"

static json_t *list_roots(const struct client *client)
{
    json_t *roots = json_array();

    if (client->options.root)
        json_array_append_new(roots, json_pack("{s:s+, s:s}", "uri", "file://",
                                               client->options.root, "name", "root"));
    return json_pack("{s:o}", "roots", roots);
}

static json_t *elicit(const struct client *client, const json_t *params)
{
    const struct client_options *options = &client->options;
    const json_t *form = json_object_get(params, "requestedSchema");
    json_t *content =
        form && options->fill_form ? options->fill_form(options->context, form) : NULL;

    return json_pack("{s:s, s:o*}", "action", content ? "accept" : "decline", "content", content);
}

/* The result, or NULL for a method that we do not serve. */
static json_t *answer(const struct client *client, const json_t *request)
{
    const char *method = json_get_text(request, "method");

    if (text_equal(method, "ping"))
        return json_object();
    if (text_equal(method, "roots/list"))
        return list_roots(client);
    if (text_equal(method, "elicitation/create"))
        return elicit(client, json_object_get(request, "params"));
    if (text_equal(method, "sampling/createMessage"))
        return json_pack("{s:s, s:s, s:s, s:{s:s, s:s}}", "role", "assistant", "model", "none",
                         "stopReason", "endTurn", "content", "type", "text", "text", "OK");
    return NULL;
}

void client_serve_request(struct client *client, const json_t *request)
{
    json_t *result = answer(client, request);
    json_t *response = json_pack("{s:s, s:O, s:o}", "jsonrpc", "2.0", "id",
                                 json_object_get(request, "id"), result ? "result" : "error",
                                 result ? result
                                        : json_pack("{s:i, s:s}", "code", RPC_UNKNOWN_METHOD,
                                                    "message", "Method not found"));

    client->transport->tell(client, response);
    json_decref(response);
}

json_t *client_supply_input(struct client *client, const json_t *params, const json_t *result)
{
    json_t *next = json_is_object(params) ? json_copy((json_t *)params) : json_object();
    json_t *state = json_object_get(result, "requestState");
    const char *key;
    json_t *request;

    json_object_del(next, "inputResponses");
    json_object_del(next, "requestState");
    if (state)
        json_object_set(next, "requestState", state);
    json_object_foreach (json_object_get(result, "inputRequests"), key, request) {
        json_t *response = answer(client, request);

        json_object_set_new(json_ensure_object(next, "inputResponses"), key,
                            response ? response : json_pack("{s:s}", "action", "decline"));
    }
    return next;
}
