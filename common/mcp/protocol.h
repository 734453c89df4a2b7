/* Names and numbers of the Model Context Protocol. */
#ifndef COMMON_MCP_PROTOCOL_H
#define COMMON_MCP_PROTOCOL_H

#include "common/buf.h"

#define MCP_MODERN "2026-07-28"
#define MCP_NEWEST_LEGACY "2025-11-25"

#define MCP_META_VERSION "io.modelcontextprotocol/protocolVersion"
#define MCP_META_CAPABILITIES "io.modelcontextprotocol/clientCapabilities"
#define MCP_META_CLIENT "io.modelcontextprotocol/clientInfo"
#define MCP_META_SERVER "io.modelcontextprotocol/serverInfo"
#define MCP_META_LOG_LEVEL "io.modelcontextprotocol/logLevel"
#define MCP_META_SUBSCRIPTION "io.modelcontextprotocol/subscriptionId"

enum rpc_code {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_UNKNOWN_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_HEADER_MISMATCH = -32020,
    RPC_MISSING_CAPABILITY = -32021,
    RPC_UNSUPPORTED_VERSION = -32022,
};

/* One of the four revisions that begin with `initialize`. */
bool mcp_is_legacy(const char *revision);
/* The parameter that Mcp-Name mirrors for a method ("name" or "uri"), or NULL. */
const char *mcp_name_parameter(const char *method);
/* A value as Mcp-Name and Mcp-Param-* carry it: plain where that is safe, else =?base64?...?= */
NEVER_NULL char *mcp_header_encode(const char *value, size_t length);
bool mcp_header_decode(const char *header, struct buf *value);

#endif
