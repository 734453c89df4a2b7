/* What the gateway answers itself: the handshakes, and the lists of all upstreams together. */
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "targets/gateway/audit/audit.h"
#include "targets/gateway/mcp/methods.h"
#include "targets/gateway/mcp/relay.h"
#include "targets/gateway/mcp/translate.h"
#include "targets/gateway/policy/access.h"
#include "targets/gateway/trust/trust.h"

#define TASKS_EXTENSION "io.modelcontextprotocol/tasks"

/* Tasks differ between the eras, so they are offered only within one. Listing them is not: an
 * upstream would list every user's. */
static void add_tasks(json_t *capabilities, const struct upstream *upstream, bool modern)
{
    json_t *extension =
        json_object_get(upstream_capability(upstream, "extensions"), TASKS_EXTENSION);
    const json_t *tasks = upstream_capability(upstream, "tasks");

    if (modern != upstream_modern(upstream))
        return;
    if (modern && extension)
        json_object_set(json_ensure_object(capabilities, "extensions"), TASKS_EXTENSION, extension);
    if (!modern && tasks) {
        json_object_update(json_ensure_object(capabilities, "tasks"), (json_t *)tasks);
        json_object_del(json_object_get(capabilities, "tasks"), "list");
    }
}

static json_t *merge_capabilities(const struct request *request)
{
    static const char *const features[] = {"tools", "prompts", "resources", "logging",
                                           "completions"};
    static const char *const options[] = {"listChanged", "subscribe"};
    const struct gateway *gateway = request->gateway;
    json_t *merged = json_pack("{s{}}", "tools");

    for (size_t i = 0; i < gateway->config->upstream_count; i++) {
        for (size_t j = 0; j < COUNT_OF(features); j++) {
            const json_t *offered = upstream_capability(&gateway->upstreams[i], features[j]);
            json_t *feature = offered ? json_ensure_object(merged, features[j]) : NULL;

            for (size_t k = 0; k < COUNT_OF(options); k++)
                if (json_is_true(json_object_get(offered, options[k])))
                    json_object_set_new(feature, options[k], json_true());
        }
        add_tasks(merged, &gateway->upstreams[i], request->modern);
    }
    return merged;
}

/* Once for each handshake with the upstream. */
static const json_t *screened_instructions(struct upstream *upstream)
{
    struct gateway *gateway = upstream->gateway;
    json_t *text = json_object_get(upstream->hello, "instructions");

    if (upstream->screened || !json_is_string(text))
        return json_is_string(text) ? text : NULL;

    json_t *flags = json_array();
    bool passed = trust_instructions(gateway->trust, upstream->config->name, text, flags);

    if (json_array_size(flags) > 0) {
        audit_begin(gateway->audit, "definition");
        audit_text(gateway->audit, "upstream", upstream->config->name);
        audit_text(gateway->audit, "kind", "instructions");
        audit_text(gateway->audit, "decision", passed ? "allow" : "deny");
        audit_value(gateway->audit, "anomalies", flags, NULL);
        audit_end(gateway->audit, NULL);
    }
    json_decref(flags);
    upstream->screened = passed;
    return passed ? text : NULL;
}

static json_t *introduce(const struct request *request)
{
    struct gateway *gateway = request->gateway;
    json_t *result = json_pack("{so}", "capabilities", merge_capabilities(request));
    struct buf instructions = BUF_UNBOUNDED;

    for (size_t i = 0; i < gateway->config->upstream_count; i++) {
        const json_t *text = screened_instructions(&gateway->upstreams[i]);

        if (json_string_length(text) > 0)
            buf_printf(&instructions, "%s%s", instructions.length ? "\n\n" : "",
                       json_string_value(text));
    }
    json_set_text(result, "instructions", instructions.data);
    buf_free(&instructions);
    return result;
}

void method_initialize(struct request *request)
{
    const char *asked = wire_text(request->params, "protocolVersion");
    const char *revision = translate_legacy_revision(asked);

    if (!asked || request->outlet->batch) {
        request_fail(request, 400, RPC_INVALID_PARAMS,
                     "initialize needs a protocolVersion, and cannot be part of a batch");
        return;
    }

    json_t *capabilities = translate_capabilities(json_object_get(request->params, "capabilities"));
    const struct session *session =
        session_open(request->gateway, request->principal->account,
                     revision ? revision : MCP_NEWEST_LEGACY, capabilities);

    json_decref(capabilities);
    if (!session) {
        request_fail(request, 503, GATEWAY_UNAVAILABLE, "there are too many sessions");
        return;
    }

    json_t *result = introduce(request);

    json_set_text(result, "protocolVersion", session->revision);
    json_object_set_new(result, "serverInfo", translate_own_identity());
    request_header(request, "Mcp-Session-Id", session->id);
    request_succeed(request, result);
}

void method_discover(struct request *request)
{
    json_t *result = introduce(request);

    json_object_set_new(result, "supportedVersions", json_pack("[s]", MCP_MODERN));
    json_object_set_new(result, "_meta",
                        json_pack("{so}", MCP_META_SERVER, translate_own_identity()));
    request_succeed(request, result);
}

void method_ping(struct request *request)
{
    request_succeed(request, json_object());
}

void method_set_level(struct request *request)
{
    int rank = log_level_rank(wire_text(request->params, "level"));

    if (rank == LOG_LEVEL_NONE) {
        request_fail(request, 200, RPC_INVALID_PARAMS, "that is not a log level");
        return;
    }
    if (request->session)
        request->session->log_level = rank;
    request_succeed(request, json_object());
}

static void list_next(struct request *request);

/* One upstream's outage does not take the others' lists with it. */
static void on_listed(void *context, const char *failure)
{
    struct request *request = context;

    if (failure && request->gateway->config->upstream_count == 1) {
        request_fail_upstream(request, failure);
        return;
    }
    if (failure)
        link_release(request->link);
    request->listed_links[request->next_upstream++] = failure ? NULL : request->link;
    request->link = NULL;
    list_next(request);
}

static void on_link_ready(void *context, const char *failure)
{
    struct request *request = context;

    if (failure)
        on_listed(request, failure);
    else
        catalog_refresh(&request->link->catalogs[request->kind],
                        request_waiter(request, on_listed));
}

static void list_next(struct request *request)
{
    size_t count = request->gateway->config->upstream_count;

    if (request->next_upstream == count) {
        request_succeed(request, access_listing(request));
        return;
    }
    request->upstream = &request->gateway->upstreams[request->next_upstream];
    request->link = link_acquire(request->upstream, request->principal->account, request->session);
    if (!request->link)
        on_listed(request, "it serves too many clients");
    else if (count > 1 && request->upstream->shared->state != LINK_READY)
        on_listed(request, "it is not connected");
    else
        link_await(request->link, request_waiter(request, on_link_ready));
}

void method_list(struct request *request)
{
    const struct gateway *gateway = request->gateway;
    const json_t *cursor = json_object_get(request->params, "cursor");
    bool offered = request->kind == LIST_TOOLS;

    for (size_t i = 0; i < gateway->config->upstream_count; i++)
        offered = offered ||
                  upstream_capability(&gateway->upstreams[i], list_names[request->kind].capability);
    if (!offered) {
        request_fail(request, request->modern ? 404 : 200, RPC_UNKNOWN_METHOD, "Method not found");
    } else if (cursor && !json_is_null(cursor)) {
        request_fail(request, 200, RPC_INVALID_PARAMS, "Unknown cursor: lists come in one page");
    } else {
        request->listed_links = xcalloc(gateway->config->upstream_count, sizeof(struct link *));
        list_next(request);
    }
}
