#include "targets/gateway/tenant/rules.h"

#include "common/encoding.h"
#include "common/random.h"
#include "targets/gateway/tenant/handle.h"
#include "targets/gateway/upstream/link.h"

void tenant_new_id(char id[TENANT_ID_SIZE])
{
    unsigned char bytes[TENANT_ID_SIZE / 2];

    random_bytes(bytes, sizeof(bytes));
    hex_encode(bytes, sizeof(bytes), id);
}

int64_t tenant_upstream_id(struct link *link, const json_t *client_id)
{
    (void)client_id;
    return ++link->last_id;
}

bool tenant_owns_session(const struct account *account, const struct session *session)
{
    return session->account == account;
}

bool tenant_owns_handle(const struct account *account, const struct handle *handle)
{
    return handle->account == account;
}

bool tenant_session_expired(const struct session *session, int64_t now)
{
    return LIST_EMPTY(&session->requests) &&
           now - session->last_used >= session->gateway->config->limits.session_ms;
}

bool tenant_make_room(struct gateway *gateway, struct account *account)
{
    const struct limits *limits = &gateway->config->limits;

    if (account->session_count >= limits->sessions_per_user)
        session_end(TAILQ_FIRST(&account->sessions));
    return gateway->sessions.count < limits->sessions;
}
