#include "common/mcp/protocol.h"

#include "common/encoding.h"
#include "common/text.h"

#include <string.h>

#define ENCODED_START "=?base64?"
#define ENCODED_END "?="

bool mcp_is_legacy(const char *revision)
{
    return text_equal(revision, MCP_NEWEST_LEGACY) || text_equal(revision, "2025-06-18") ||
           text_equal(revision, "2025-03-26") || text_equal(revision, "2024-11-05");
}

const char *mcp_name_parameter(const char *method)
{
    if (text_equal(method, "tools/call") || text_equal(method, "prompts/get"))
        return "name";
    return text_equal(method, "resources/read") ? "uri" : NULL;
}

static bool looks_encoded(const char *text, size_t length)
{
    size_t start = strlen(ENCODED_START);
    size_t end = strlen(ENCODED_END);

    return length >= start + end && memcmp(text, ENCODED_START, start) == 0 &&
           memcmp(text + length - end, ENCODED_END, end) == 0;
}

char *mcp_header_encode(const char *value, size_t length)
{
    bool plain =
        length > 0 && value[0] != ' ' && value[length - 1] != ' ' && !looks_encoded(value, length);

    for (size_t i = 0; plain && i < length; i++)
        plain = value[i] >= ' ' && value[i] <= '~';
    if (plain)
        return xstrndup(value, length);

    char *encoded = base64_encode(value, length);
    char *header = xasprintf(ENCODED_START "%s" ENCODED_END, encoded);

    free(encoded);
    return header;
}

bool mcp_header_decode(const char *header, struct buf *value)
{
    size_t length = strlen(header);

    if (!looks_encoded(header, length))
        return buf_append(value, header, length);
    return base64_decode(header + strlen(ENCODED_START), length - strlen(ENCODED_START ENCODED_END),
                         value);
}
