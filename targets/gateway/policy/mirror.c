#include "targets/gateway/policy/mirror.h"

#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/http/fetch.h"

#include <ctype.h>
#include <string.h>

#define PARAMETER_PREFIX "mcp-param-"
#define ENCODED_START "=?base64?"

/* Base64 without its padding is refused, as hops differ in how they read it. */
static bool header_says(const char *header, const char *text, size_t length)
{
    if (!text_starts_with(header, ENCODED_START) || !text_ends_with(header, "?="))
        return strlen(header) == length && memcmp(header, text, length) == 0;

    struct buf value = BUF_UNBOUNDED;
    bool same = (strlen(header) - strlen(ENCODED_START "?=")) % 4 == 0 &&
                mcp_header_decode(header, &value) && value.length == length &&
                memcmp(buf_text(&value), text, length) == 0;

    buf_free(&value);
    return same;
}

/* `text` is NULL if the body has no such value. */
static bool compare(const char *name, const char *header, const char *text, size_t length,
                    bool required, struct error *error)
{
    if (!header)
        return !required || !text || fail(error, "the header %.80s is missing", name);
    return (text && header_says(header, text, length)) ||
           fail(error, "the header %.80s does not match the body", name);
}

static bool compare_member(const struct request *request, const struct incoming *http,
                           const char *name, const json_t *value, struct error *error)
{
    return compare(name, incoming_header(http, name), json_string_value(value),
                   json_string_length(value), request->modern, error);
}

bool mirror_check_message(const struct request *request, const struct incoming *http,
                          struct error *error)
{
    const json_t *version =
        json_object_get(json_object_get(request->params, "_meta"), MCP_META_VERSION);
    const char *named = mcp_name_parameter(request->method);

    return (!request->modern ||
            compare_member(request, http, "MCP-Protocol-Version", version, error)) &&
           compare_member(request, http, "Mcp-Method", json_object_get(request->message, "method"),
                          error) &&
           (!named || compare_member(request, http, "Mcp-Name",
                                     json_object_get(request->params, named), error));
}

static char *lower_case(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text;
}

json_t *mirror_collect_parameters(const struct incoming *http)
{
    json_t *headers = NULL;

    for (size_t i = 0; i < http->header_count; i++) {
        if (strncasecmp(incoming_name_at(http, i), PARAMETER_PREFIX, strlen(PARAMETER_PREFIX)) != 0)
            continue;

        char *name = lower_case(xstrdup(incoming_name_at(http, i)));

        headers = headers ? headers : json_object();
        json_set_text(headers, name, incoming_value_at(http, i));
        free(name);
    }
    return headers;
}

static json_t *as_header_text(const json_t *value)
{
    struct buf text = BUF_UNBOUNDED;

    if (json_is_string(value))
        return json_incref((json_t *)value);
    if (!json_is_number(value) && !json_is_boolean(value))
        return json_null();
    wire_write(&text, value, WIRE_UTF8);

    json_t *string = json_string(text.data);

    buf_free(&text);
    return string;
}

/* Maps the header of each marked property to the argument's text, or to null. */
static void find_marked(json_t *found, const json_t *schema, const json_t *arguments)
{
    const char *key;
    json_t *property;

    json_object_foreach (json_object_get(schema, "properties"), key, property) {
        const char *mark = wire_text(property, "x-mcp-header");

        if (mark && header_name_valid(mark)) {
            char *name = lower_case(xasprintf(PARAMETER_PREFIX "%s", mark));

            json_object_set_new(found, name, as_header_text(json_object_get(arguments, key)));
            free(name);
        }
        find_marked(found, property, json_object_get(arguments, key));
    }
}

static json_t *marked_arguments(const struct request *request)
{
    const struct definition *tool = request->definition;
    json_t *found = tool && tool->mirrors_parameters ? json_object() : NULL;

    if (found)
        find_marked(found, json_object_get(tool->json, "inputSchema"),
                    json_object_get(request->params, "arguments"));
    return found;
}

bool mirror_marks_parameters(const json_t *schema)
{
    json_t *found = json_object();

    find_marked(found, schema, NULL);

    bool any = json_object_size(found) > 0;

    json_decref(found);
    return any;
}

bool mirror_check_parameters(const struct request *request, struct error *error)
{
    json_t *marked = marked_arguments(request);
    bool ok = true;
    const char *name;
    json_t *text;

    json_object_foreach (marked, name, text)
        ok = ok &&
             compare(name, json_get_text(request->parameter_headers, name), json_string_value(text),
                     json_string_length(text), request->modern, error);
    json_decref(marked);
    return ok;
}

static void write_header(json_t *headers, const char *name, const json_t *text)
{
    if (!json_is_string(text))
        return;

    char *encoded = mcp_header_encode(json_string_value(text), json_string_length(text));

    json_set_text(headers, name, encoded);
    free(encoded);
}

void mirror_write_message(json_t *headers, const char *method, const json_t *params)
{
    const char *named = text_starts_with(method, "tasks/") ? "taskId" : mcp_name_parameter(method);

    json_set_text(headers, "mcp-method", method);
    write_header(headers, "mcp-name", json_object_get(params, named));
}

void mirror_write_parameters(json_t *headers, const struct request *request)
{
    json_t *marked = marked_arguments(request);
    const char *name;
    json_t *text;

    json_object_update(headers, request->parameter_headers);
    json_object_foreach (marked, name, text)
        write_header(headers, name, text);
    json_decref(marked);
}
