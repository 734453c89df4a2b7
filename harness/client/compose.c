/* Builds a request and its HTTP headers for the revision in use. */
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "harness/client/internal.h"

#include <string.h>

#define HEADER_NAME_CHARACTERS                                                                     \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

json_t *client_capabilities(const struct client *client)
{
    json_t *capabilities = json_object();

    if (client->options.fill_form) {
        json_object_set_new(capabilities, "elicitation", json_pack("{s:{}}", "form"));
        json_object_set_new(capabilities, "sampling", json_object());
    }
    if (client->options.root)
        json_object_set_new(capabilities, "roots", json_object());
    return capabilities;
}

json_t *client_identity(const struct client *client)
{
    const char *name = client->options.client_name;

    return json_pack("{s:s, s:s}", "name", name ? name : "mcp-assay", "version", ASSAY_VERSION);
}

json_t *client_compose(struct client *client, const char *method, json_t *params)
{
    if (client->server.era == ERA_MODERN && (!params || json_is_object(params))) {
        /* Copies, since the caller may hold the same objects for another era. */
        json_t *own = params ? json_copy(params) : json_object();
        json_t *meta =
            json_pack("{s:s, s:o, s:o}", MCP_META_VERSION, MCP_MODERN, MCP_META_CAPABILITIES,
                      client_capabilities(client), MCP_META_CLIENT, client_identity(client));

        json_object_update(meta, json_object_get(params, "_meta"));
        json_object_set_new(own, "_meta", meta);
        json_decref(params);
        params = own;
    }
    return json_pack("{s:s, s:I, s:s, s:o*}", "jsonrpc", "2.0", "id", ++client->last_id, "method",
                     method, "params", params);
}

static void find_mirrored(const json_t *schema, struct buf *pointer, json_t *found)
{
    const char *header = json_get_text(schema, "x-mcp-header");
    size_t own_length = pointer->length;
    const char *key;
    json_t *property;

    if (header && *header && !header[strspn(header, HEADER_NAME_CHARACTERS)])
        json_set_text(found, header, buf_text(pointer));
    json_object_foreach (json_object_get(schema, "properties"), key, property) {
        json_pointer_append(pointer, key);
        find_mirrored(property, pointer, found);
        buf_truncate(pointer, own_length);
    }
}

void client_learn_mirrored_headers(struct client *client, const json_t *tools)
{
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *tool = json_array_get(tools, i);
        struct buf pointer = BUF_INIT(4 * KIB);
        json_t *found = json_object();

        find_mirrored(json_object_get(tool, "inputSchema"), &pointer, found);
        if (json_object_size(found) > 0)
            json_object_set(client->mirrored, json_get_text_or(tool, "name", ""), found);
        json_decref(found);
        buf_free(&pointer);
    }
}

static void mirror(struct strlist *headers, const char *prefix, const char *name,
                   const json_t *value)
{
    char *text = NULL;

    if (json_is_string(value))
        text = mcp_header_encode(json_string_value(value), json_string_length(value));
    else if (json_is_integer(value) || json_is_boolean(value))
        text = json_compact(value);
    if (text)
        strlist_addf(headers, "%s%s: %s", prefix, name, text);
    free(text);
}

static void add_modern_headers(const struct client *client, const json_t *message,
                               struct strlist *headers)
{
    const char *method = json_get_text_or(message, "method", "");
    const char *named_by = mcp_name_parameter(method);
    const json_t *params = json_object_get(message, "params");
    const char *name;
    json_t *pointer;

    if (*method)
        mirror(headers, "Mcp-", "Method", json_object_get(message, "method"));
    if (named_by)
        mirror(headers, "Mcp-", "Name", json_object_get(params, named_by));
    if (strcmp(method, "tools/call") != 0)
        return;
    json_object_foreach (json_object_get(client->mirrored, json_get_text_or(params, "name", "")),
                         name, pointer)
        mirror(headers, "Mcp-Param-", name,
               json_at(json_object_get(params, "arguments"), json_string_value(pointer)));
}

bool client_compose_headers(struct client *client, const json_t *message, struct strlist *headers,
                            struct error *error)
{
    const struct client_options *options = &client->options;

    strlist_add_all(headers, "Content-Type: application/json",
                    "Accept: application/json, text/event-stream", NULL);
    if (!text_equal(json_get_text(message, "method"), "initialize")) {
        if (client->server.revision)
            strlist_addf(headers, "MCP-Protocol-Version: %s", client->server.revision);
        if (client->session_id)
            strlist_addf(headers, "Mcp-Session-Id: %s", client->session_id);
    }
    if (client->server.era == ERA_MODERN)
        add_modern_headers(client, message, headers);
    for (char *const *line = options->headers; line && *line; line++)
        http_set_header(headers, *line);
    return !options->authorize || options->authorize(options->context, false, headers, error);
}
