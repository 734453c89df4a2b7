#include "targets/gateway/tenant/session.h"

#include "common/clock.h"
#include "targets/gateway/mcp/listener.h"

#include <string.h>

struct session *session_open(struct gateway *gateway, struct account *account, const char *revision,
                             json_t *capabilities)
{
    if (!tenant_make_room(gateway, account))
        return NULL;

    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){.gateway = gateway,
                                .account = account_hold(account),
                                .references = 1,
                                .last_used = clock_ms(),
                                .revision = revision,
                                .capabilities = json_incref(capabilities),
                                .log_level = LOG_LEVEL_DEFAULT};
    tenant_new_id(session->id);
    table_add(&gateway->sessions, &session->entry, session->id, strlen(session->id));
    TAILQ_INSERT_TAIL(&account->sessions, session, in_account);
    account->session_count++;
    return session;
}

struct session *session_find(struct gateway *gateway, const char *id, const struct account *account)
{
    struct session *session = table_find(&gateway->sessions, id, strlen(id));
    int64_t now = clock_ms();

    if (!session || !tenant_owns_session(account, session) || tenant_session_expired(session, now))
        return NULL;
    session->last_used = now;
    TAILQ_REMOVE(&session->account->sessions, session, in_account);
    TAILQ_INSERT_TAIL(&session->account->sessions, session, in_account);
    return session;
}

void session_end(struct session *session)
{
    session->ended = true;
    table_remove(&session->gateway->sessions, &session->entry);
    TAILQ_REMOVE(&session->account->sessions, session, in_account);
    session->account->session_count--;
    listeners_close(session->gateway, session);
    for (struct request *request = LIST_FIRST(&session->requests), *next; request; request = next) {
        next = LIST_NEXT(request, in_session);
        request_cancel(request);
    }
    session_release(session);
}

struct session *session_hold(struct session *session)
{
    if (session)
        session->references++;
    return session;
}

void session_release(struct session *session)
{
    if (!session || --session->references > 0)
        return;
    account_release(session->account);
    json_decref(session->capabilities);
    json_decref(session->subscriptions);
    free(session);
}

static void end_if_expired(void *entry, void *now)
{
    struct session *session = entry;

    if (!LIST_EMPTY(&session->requests))
        session->last_used = *(int64_t *)now;
    if (session->gateway->phase == PHASE_STOPPING ||
        tenant_session_expired(session, *(int64_t *)now))
        session_end(session);
}

void sessions_tick(struct gateway *gateway, int64_t now)
{
    table_each(&gateway->sessions, end_if_expired, &now);
}
