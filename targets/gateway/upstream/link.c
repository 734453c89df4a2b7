#include "targets/gateway/upstream/link.h"

#include "common/clock.h"
#include "common/exit_code.h"
#include "common/mcp/protocol.h"
#include "common/text.h"
#include "targets/gateway/approval/approval.h"

enum {
    FIRST_PAUSE_MS = 50,
    MAX_DOUBLINGS = 6,
    STEADY_MS = 10000
};

bool upstream_modern(const struct upstream *upstream)
{
    return text_equal(upstream->revision, MCP_MODERN);
}

const json_t *upstream_capability(const struct upstream *upstream, const char *name)
{
    const json_t *capability =
        json_object_get(json_object_get(upstream->hello, "capabilities"), name);

    return json_is_object(capability) ? capability : NULL;
}

static void enter(struct link *link, enum link_state state)
{
    link->state = state;
    link->state_since = clock_ms();
}

static void shut(struct link *link, enum link_state state, const char *cause)
{
    struct waiters waiters = link->waiters;

    link->waiters = (struct waiters){0};
    enter(link, state);
    if (link->channel)
        link->transport->close(link);
    link->channel = NULL;
    link->logging = false;
    pendings_expire(link, INT64_MAX, cause);
    for (size_t kind = 0; kind < LIST_KINDS; kind++)
        link->catalogs[kind].stale = true;
    waiters_wake(&waiters, cause);
}

void link_fail(struct link *link, const char *cause)
{
    struct upstream *upstream = link->upstream;
    bool first = !upstream->settled && link == upstream->shared;
    bool died_of_probe = first && link->transport->ordered && link->probe.link &&
                         !upstream->revision && !upstream->skip_probe;

    if (link->state == LINK_DOWN || link->state == LINK_RETIRED)
        return;
    if (link->state == LINK_READY && clock_ms() - link->state_since > STEADY_MS)
        link->failures = 0;
    if (link->failures < MAX_DOUBLINGS)
        link->failures++;
    link->gateway->metrics.upstream_failures++;
    gateway_log(link->gateway, "upstream %s: %s%s", upstream->config->name, cause,
                died_of_probe ? "; trying again without server/discover" : "");
    shut(link, LINK_DOWN, cause);
    if (died_of_probe)
        upstream->skip_probe = true;
    else if (first && upstream->config->command)
        gateway_stop(link->gateway, EXIT_UNTESTED);
    else if (first)
        upstream->settled = true;
}

static void connect_when_due(struct link *link, int64_t now)
{
    struct error error;

    if (link->failures > 0 && now - link->state_since < FIRST_PAUSE_MS << link->failures)
        return;
    enter(link, LINK_CONNECTING);
    if (link->transport->open(link, &error))
        handshake_start(link);
    else
        link_fail(link, error.text);
}

void link_established(struct link *link)
{
    enter(link, LINK_READY);
    watch_start(link);
    if (link == link->upstream->shared)
        catalog_refresh(&link->catalogs[LIST_TOOLS], NULL);
    waiters_wake(&link->waiters, NULL);
}

void upstream_note_listing(struct upstream *upstream, const char *failure)
{
    struct error error;

    if (upstream->shared->state == LINK_READY)
        upstream->settled = true;
    if (upstream->listed || failure)
        return;
    upstream->listed = true;
    if (!approvals_check_names(upstream->gateway, &error)) {
        gateway_log(upstream->gateway, "%s", error.text);
        gateway_stop(upstream->gateway, EXIT_USAGE);
    }
}

void link_await(struct link *link, struct waiter *waiter)
{
    if (link->state == LINK_READY || link->state == LINK_RETIRED) {
        waiter->wake(waiter->context, link->state == LINK_READY ? NULL : "it was closed");
        return;
    }
    waiters_add(&link->waiters, waiter);
    if (link->state == LINK_DOWN)
        connect_when_due(link, clock_ms());
}

static struct link *link_new(struct upstream *upstream, struct account *owner,
                             struct session *session)
{
    struct link *link = xmalloc(sizeof(*link));

    *link = (struct link){.gateway = upstream->gateway,
                          .upstream = upstream,
                          .transport =
                              upstream->config->url ? &upstream_over_http : &upstream_over_stdio,
                          .owner = account_hold(owner),
                          .session = session_hold(session),
                          .watched_uris = json_object()};
    for (size_t kind = 0; kind < LIST_KINDS; kind++)
        catalog_init(&link->catalogs[kind], link, (enum list_kind)kind);
    LIST_INSERT_HEAD(&upstream->links, link, in_upstream);
    upstream->link_count += owner != NULL;
    return link;
}

static void retire(struct link *link)
{
    if (link->state == LINK_RETIRED)
        return;
    link->upstream->link_count -= link->owner != NULL;
    shut(link, LINK_RETIRED, "it was closed");
}

static void link_free(struct link *link)
{
    LIST_REMOVE(link, in_upstream);
    for (size_t kind = 0; kind < LIST_KINDS; kind++)
        catalog_free(&link->catalogs[kind]);
    table_free(&link->pending_by_id);
    json_decref(link->early_reply);
    json_decref(link->watched_uris);
    session_release(link->session);
    account_release(link->owner);
    account_release(link->first_user);
    free(link);
}

struct link *link_hold(struct link *link)
{
    link->references++;
    return link;
}

void link_release(struct link *link)
{
    if (link)
        link->references--;
}

/* A user who needs one more link gives up their own idle one before anybody else's. */
static bool sooner_given_up(const struct link *link, const struct link *other,
                            const struct account *account)
{
    if (!other || (link->owner == account) != (other->owner == account))
        return !other || link->owner == account;
    return link->last_used < other->last_used;
}

static struct link *private_link(struct upstream *upstream, struct account *account,
                                 struct session *session)
{
    struct link *idle = NULL;
    struct link *link;

    LIST_FOREACH (link, &upstream->links, in_upstream) {
        if (!link->owner || link->state == LINK_RETIRED)
            continue;
        if (link->owner == account && link->session == session)
            return link;
        if (link->references == 0 && sooner_given_up(link, idle, account))
            idle = link;
    }
    if (upstream->link_count >= upstream->gateway->config->limits.links) {
        if (!idle)
            return NULL;
        retire(idle);
    }
    return link_new(upstream, account, session);
}

struct link *link_acquire(struct upstream *upstream, struct account *account,
                          struct session *session)
{
    enum isolation isolation = upstream->config->isolation;
    bool stateless = upstream->config->url && upstream_modern(upstream);
    struct link *link = upstream->shared;

    if (isolation != ISOLATION_SHARED && !stateless && link->state != LINK_RETIRED)
        link = private_link(upstream, account, isolation == ISOLATION_SESSION ? session : NULL);
    if (!link)
        return NULL;
    if (!link->first_user)
        link->first_user = account_hold(account);
    link->many_users = link->many_users || link->first_user != account;
    link->last_used = clock_ms();
    return link_hold(link);
}

void upstream_open(struct upstream *upstream, struct gateway *gateway,
                   const struct upstream_config *config)
{
    *upstream =
        (struct upstream){.gateway = gateway, .config = config, .revision = config->revision};
    upstream->shared = link_hold(link_new(upstream, NULL, NULL));
}

static bool is_abandoned(const struct link *link, int64_t now)
{
    if (link->session)
        return link->session->ended;
    return link->references == 0 &&
           now - link->last_used >= link->gateway->config->limits.session_ms;
}

static void link_tick(struct link *link, int64_t now)
{
    if (link->state == LINK_DOWN && (link->references > 0 || link->waiters.first))
        connect_when_due(link, now);
    if (link->state == LINK_CONNECTING)
        handshake_tick(link, now);
    if (link->state == LINK_READY)
        watch_tick(link, now);
    if (link->channel)
        link->transport->tick(link, now);
    pendings_expire(link, now, "it did not answer in time");
}

void upstream_tick(struct upstream *upstream, int64_t now)
{
    for (struct link *link = LIST_FIRST(&upstream->links), *next; link; link = next) {
        if (is_abandoned(link, now))
            retire(link);
        link_tick(link, now);
        next = LIST_NEXT(link, in_upstream);
        if (link->state == LINK_RETIRED && link->references == 0)
            link_free(link);
    }
}

void upstream_retire(struct upstream *upstream)
{
    struct link *link;

    LIST_FOREACH (link, &upstream->links, in_upstream)
        retire(link);
}

void upstream_free(struct upstream *upstream)
{
    for (struct link *link = LIST_FIRST(&upstream->links), *next; link; link = next) {
        next = LIST_NEXT(link, in_upstream);
        link_free(link);
    }
    json_decref(upstream->hello);
}
