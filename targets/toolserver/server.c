#include "targets/toolserver/server.h"

#include "common/file.h"
#include "common/mcp/protocol.h"
#include "common/text.h"

#include <errno.h>
#include <unistd.h>

#define MAX_LINE (8 * MIB)

enum {
    LIST_TTL_MS = 300000
};

static json_t *identity(void)
{
    return json_pack("{ss ss}", "name", "assay-toolserver", "version", ASSAY_VERSION);
}

/* The write waits for the client, which keeps one that does not read from piling up replies. */
static void send_reply(struct server *server, json_t *id, const char *kind, json_t *body)
{
    json_t *message = json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", id, kind, body);
    struct buf line = BUF_UNBOUNDED;

    json_append_to(&line, message, JSON_COMPACT);
    buf_append_char(&line, '\n');
    if (!fd_write_all(STDOUT_FILENO, line.data, line.length))
        event_base_loopbreak(server->base);
    buf_free(&line);
    json_decref(message);
}

void server_send_result(struct server *server, json_t *id, bool modern, json_t *result)
{
    if (modern) {
        json_set_text(result, "resultType", "complete");
        json_object_set_new(json_ensure_object(result, "_meta"), MCP_META_SERVER, identity());
    }
    send_reply(server, id, "result", result);
}

void server_send_error(struct server *server, json_t *id, int code, const char *message,
                       json_t *data)
{
    send_reply(server, id, "error",
               json_pack("{si ss so*}", "code", code, "message", message, "data", data));
}

/* What this server offers depends on no user, and changes only with a restart. */
static void send_listing(struct server *server, const struct request *request, json_t *result)
{
    if (request->revision)
        json_object_update_new(result,
                               json_pack("{si ss}", "ttlMs", LIST_TTL_MS, "cacheScope", "public"));
    server_send_result(server, request->id, request->revision, result);
}

static void list_tools(struct server *server, const struct request *request)
{
    json_t *offered = json_array();

    for (const struct tool *const *tool = tools; *tool; tool++)
        if (strlist_contains(&server->config->tools, (*tool)->name))
            json_array_append_new(offered, tool_describe(*tool, server->config));
    send_listing(server, request, json_pack("{so}", "tools", offered));
}

static void initialize(struct server *server, const struct request *request)
{
    const char *asked = json_get_text_or(request->params, "protocolVersion", "");

    server->initialized = true;
    server_send_result(server, request->id, false,
                       json_pack("{ss s{s{}} so}", "protocolVersion",
                                 mcp_is_legacy(asked) ? asked : MCP_NEWEST_LEGACY, "capabilities",
                                 "tools", "serverInfo", identity()));
}

static void answer(struct server *server, const struct request *request)
{
    const char *method = request->method;
    bool modern = request->revision;

    if (!modern && text_equal(method, "initialize"))
        initialize(server, request);
    else if (!modern && text_equal(method, "ping"))
        server_send_result(server, request->id, false, json_object());
    else if (!modern && !server->initialized)
        server_send_error(server, request->id, RPC_INVALID_PARAMS,
                          "_meta lacks " MCP_META_VERSION ", and there was no initialize", NULL);
    else if (modern && text_equal(method, "server/discover"))
        send_listing(
            server, request,
            json_pack("{s[s] s{s{}}}", "supportedVersions", MCP_MODERN, "capabilities", "tools"));
    else if (text_equal(method, "tools/list") && json_object_get(request->params, "cursor"))
        server_send_error(server, request->id, RPC_INVALID_PARAMS, "unknown cursor", NULL);
    else if (text_equal(method, "tools/list"))
        list_tools(server, request);
    else if (text_equal(method, "tools/call"))
        call_start(server, request);
    else
        server_send_error(server, request->id, RPC_UNKNOWN_METHOD, "unknown method", NULL);
}

static void on_line(void *context, const char *line, size_t length)
{
    struct server *server = context;
    struct request request;
    struct error error;

    if (!line)
        server_send_error(server, NULL, RPC_INVALID_REQUEST, "the line is longer than 8 MiB", NULL);
    if (!line || length == 0)
        return;

    int code = request_parse(&request, line, length, &error);

    if (code == RPC_UNSUPPORTED_VERSION && request.id)
        server_send_error(
            server, request.id, code, error.text,
            json_pack("{s[s] ss}", "supported", MCP_MODERN, "requested", request.revision));
    else if (code != 0 && code != RPC_UNSUPPORTED_VERSION)
        server_send_error(server, request.id, code, error.text, NULL);
    else if (request.id)
        answer(server, &request);
    else if (text_equal(request.method, "notifications/cancelled"))
        call_cancel(server, json_object_get(request.params, "requestId"));
    json_decref(request.root);
}

void server_stop_if_done(struct server *server)
{
    if (server->input_ended && LIST_EMPTY(&server->calls))
        event_base_loopbreak(server->base);
}

static void on_input(evutil_socket_t fd, short what, void *context)
{
    struct server *server = context;
    char block[64 * KIB];
    ssize_t length = read(fd, block, sizeof(block));

    (void)what;
    if (length > 0) {
        line_reader_feed(&server->lines, block, (size_t)length, on_line, server);
    } else if (length == 0 || (errno != EAGAIN && errno != EINTR)) {
        line_reader_feed(&server->lines, "\n", 1, on_line, server);
        event_del(server->input);
        server->input_ended = true;
        server_stop_if_done(server);
    }
}

void server_run(struct server *server)
{
    server->lines = LINE_READER_INIT(MAX_LINE);
    server->input = event_new(server->base, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, server);
    if (!server->input || event_add(server->input, NULL) != 0)
        abort();
    event_base_dispatch(server->base);
    event_free(server->input);
    line_reader_free(&server->lines);
}
