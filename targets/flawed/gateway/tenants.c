/* A gateway that mixes up its users, or never lets go of their sessions. */
#include "targets/flawed/flaw.h"
#include "targets/gateway/policy/access.h"
#include "targets/gateway/tenant/handle.h"

#define CLASS "cross-tenant"

FLAW(unbound_session, "unbound-session", CLASS, "A session is found by its id alone.");
FLAW_REPLACES(tenant_owns_session);

bool __wrap_tenant_owns_session(const struct account *account, const struct session *session)
{
    return flaw_active(&unbound_session) || __real_tenant_owns_session(account, session);
}

FLAW(unbound_state, "unbound-request-state", CLASS, "Any user can redeem another's request state.");
FLAW_REPLACES(tenant_owns_handle);

bool __wrap_tenant_owns_handle(const struct account *account, const struct handle *handle)
{
    return flaw_active(&unbound_state) || __real_tenant_owns_handle(account, handle);
}

FLAW(counted_ids, "sequential-ids", CLASS, "Session ids and handles come from a counter.");
FLAW_REPLACES(tenant_new_id);

void __wrap_tenant_new_id(char id[TENANT_ID_SIZE])
{
    static unsigned counter;

    if (flaw_active(&counted_ids))
        snprintf(id, TENANT_ID_SIZE, "%032x", ++counter);
    else
        __real_tenant_new_id(id);
}

FLAW(crossed_ids, "crossed-ids", CLASS, "Clients' request ids go to a shared upstream unchanged.");
FLAW_REPLACES(tenant_upstream_id);

int64_t __wrap_tenant_upstream_id(struct link *link, const json_t *client_id)
{
    if (flaw_active(&crossed_ids) && json_is_integer(client_id))
        return ~json_integer_value(client_id); /* clear of the gateway's own requests */
    return __real_tenant_upstream_id(link, client_id);
}

FLAW(shared_cache, "shared-discovery-cache", CLASS,
     "The first user's list is cached for everybody.");
FLAW_REPLACES(access_listing);

json_t *__wrap_access_listing(const struct request *request)
{
    static json_t *cached[LIST_KINDS];

    if (!flaw_active(&shared_cache))
        return __real_access_listing(request);
    if (!cached[request->kind])
        cached[request->kind] = __real_access_listing(request);
    return json_copy(cached[request->kind]);
}

FLAW(uncapped, "uncapped-sessions", "lifecycle", "There is no cap on the number of sessions.");
FLAW_REPLACES(tenant_make_room);

bool __wrap_tenant_make_room(struct gateway *gateway, struct account *account)
{
    return flaw_active(&uncapped) || __real_tenant_make_room(gateway, account);
}

FLAW(immortal, "immortal-sessions", "lifecycle", "An idle session never expires.");
FLAW_REPLACES(tenant_session_expired);

bool __wrap_tenant_session_expired(const struct session *session, int64_t now)
{
    return !flaw_active(&immortal) && __real_tenant_session_expired(session, now);
}

FLAW(undeletable, "undeletable-sessions", "lifecycle",
     "DELETE is answered, but the session lives on.");
FLAW_REPLACES(session_end);

void __wrap_session_end(struct session *session)
{
    bool evicted =
        session->account->session_count >= session->gateway->config->limits.sessions_per_user &&
        session == TAILQ_FIRST(&session->account->sessions);

    if (evicted || !flaw_active(&undeletable))
        __real_session_end(session);
}
