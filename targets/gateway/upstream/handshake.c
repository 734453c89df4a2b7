/* Agrees on a revision with an upstream, and holds it to that one from then on. */
#include "common/clock.h"
#include "common/json.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/mcp/translate.h"

enum {
    PROBE_PATIENCE_MS = 2000,
    PROBE_GRACE_MS = 250
};

static void refuse(struct link *link, const json_t *reply, const char *failure, const char *method)
{
    const char *message = json_get_text(json_object_get(reply, "error"), "message");
    const char *pinned = link->upstream->revision;
    struct error cause;

    if (failure)
        error_set(&cause, "%s failed: %s", method, failure);
    else if (pinned)
        error_set(&cause, "it does not speak revision %s, to which it is pinned", pinned);
    else
        error_set(&cause, "%s failed: %.200s", method, message ? message : "no known revision");
    link_fail(link, cause.text);
}

static void agree(struct link *link, const char *revision, json_t *hello)
{
    struct upstream *upstream = link->upstream;

    pending_forget(&link->probe);
    pending_forget(&link->initialize);
    if (!upstream->hello)
        gateway_log(link->gateway, "upstream %s: revision %s", upstream->config->name, revision);
    upstream->revision = revision;
    /* What a server told one user's link is not for the others. */
    if (link == upstream->shared) {
        json_decref(upstream->hello);
        upstream->hello = json_incref(hello);
        upstream->screened = false;
    }
}

static void settle_on_legacy(struct link *link, const json_t *reply, const char *failure)
{
    const char *pinned = link->upstream->revision;
    const char *revision =
        translate_legacy_revision(wire_text(reply_result(reply), "protocolVersion"));

    if (!revision || (pinned && !text_equal(pinned, revision))) {
        refuse(link, reply, failure, "initialize");
        return;
    }
    agree(link, revision, reply_result(reply));
    link_tell(link, json_pack("{ss ss}", "jsonrpc", "2.0", "method", "notifications/initialized"));
    if (link->transport->ordered)
        link_established(link);
}

/* A slow starter reads probe and initialize together, and may answer the later one first. */
static void on_initialized(void *context, json_t *reply, const char *failure)
{
    struct link *link = context;

    if (link->state != LINK_CONNECTING)
        return;
    if (!link->probe.link || failure) {
        pending_forget(&link->probe);
        settle_on_legacy(link, reply, failure);
        return;
    }
    link->early_reply = json_incref(reply);
    if (reply_result(reply))
        link->probe.deadline = clock_ms() + PROBE_GRACE_MS;
}

/* Roots are one client's, so a server that several share is not told that it may ask for them. */
static void initialize(struct link *link)
{
    const char *pinned = link->upstream->revision;
    json_t *capabilities = link->session ? translate_capabilities(link->session->capabilities)
                                         : json_pack("{s{} s{}}", "sampling", "elicitation");

    link->initialize = (struct pending){.context = link, .done = on_initialized};
    pending_ask(&link->initialize, link, "initialize",
                json_pack("{ss so so}", "protocolVersion", pinned ? pinned : MCP_NEWEST_LEGACY,
                          "capabilities", capabilities, "clientInfo", translate_own_identity()));
}

static void on_discovered(void *context, json_t *reply, const char *failure)
{
    struct link *link = context;
    json_t *result = reply_result(reply);
    bool modern = json_array_has_text(json_object_get(result, "supportedVersions"), MCP_MODERN);

    if (link->state != LINK_CONNECTING)
        return;
    if (modern && (!link->upstream->revision || upstream_modern(link->upstream))) {
        agree(link, MCP_MODERN, result);
        link_established(link);
    } else if (upstream_modern(link->upstream)) {
        refuse(link, reply, failure, "server/discover");
    } else if (link->early_reply) {
        settle_on_legacy(link, link->early_reply, NULL);
    } else if (!link->initialize.link) {
        initialize(link);
    }
}

void handshake_start(struct link *link)
{
    const struct upstream *upstream = link->upstream;

    json_decref(link->early_reply);
    link->early_reply = NULL;
    if (upstream->revision ? !upstream_modern(upstream) : upstream->skip_probe) {
        initialize(link);
        return;
    }

    json_t *params = json_object();

    translate_stamp(params, NULL);
    link->probe = (struct pending){.context = link, .done = on_discovered};
    pending_ask(&link->probe, link, "server/discover", params);
}

/* Some servers ignore a method that they do not know. The probe stays pending, so a modern server
 * that is merely slow to start can still answer it. */
void handshake_tick(struct link *link, int64_t now)
{
    if (link->transport->ordered && !link->upstream->revision && link->probe.link &&
        !link->initialize.link && !link->early_reply &&
        now - link->state_since >= PROBE_PATIENCE_MS)
        initialize(link);
}
