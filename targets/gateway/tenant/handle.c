#include "targets/gateway/tenant/handle.h"

#include "common/clock.h"
#include "targets/gateway/mcp/request.h"

#include <string.h>

enum {
    MAX_HANDLES_PER_USER = 1024,
    TASK_MS = 3600000
};

struct handle *handle_new(const struct request *request, enum handle_kind kind, json_t *value)
{
    struct gateway *gateway = request->gateway;
    struct account *account = request->principal->account;

    if (account->handles == MAX_HANDLES_PER_USER)
        return NULL;

    struct handle *handle = xmalloc(sizeof(*handle));

    *handle = (struct handle){
        .gateway = gateway,
        .kind = kind,
        .account = account_hold(account),
        .expires = clock_ms() + (kind == HANDLE_TASK ? TASK_MS : gateway->config->limits.state_ms),
        .value = json_incref(value),
        .link = link_hold(request->link),
        .tool = definition_hold(request->definition),
    };
    tenant_new_id(handle->id);
    table_add(&gateway->handles, &handle->entry, handle->id, strlen(handle->id));
    account->handles++;
    return handle;
}

struct handle *handle_find(struct gateway *gateway, enum handle_kind kind, const char *id,
                           const struct account *account)
{
    struct handle *handle = id ? table_find(&gateway->handles, id, strlen(id)) : NULL;

    if (handle && handle->kind == kind && tenant_owns_handle(account, handle) &&
        clock_ms() < handle->expires)
        return handle;
    return NULL;
}

void handle_tie(struct handle *handle, struct request *request)
{
    handle->request = request;
    LIST_INSERT_HEAD(&request->handles, handle, in_request);
}

void handle_free(struct handle *handle)
{
    if (handle->request)
        LIST_REMOVE(handle, in_request);
    table_remove(&handle->gateway->handles, &handle->entry);
    handle->account->handles--;
    account_release(handle->account);
    link_release(handle->link);
    definition_release(handle->tool);
    json_decref(handle->value);
    free(handle);
}

static void note_if_expired(void *entry, void *context)
{
    const struct handle *handle = entry;
    const struct gateway *gateway = handle->gateway;

    if (gateway->phase >= PHASE_DRAINING || clock_ms() >= handle->expires)
        strlist_add(context, handle->id);
}

/* By id, because cancelling a request frees its other handles too. */
void handles_tick(struct gateway *gateway)
{
    struct strlist expired = {0};

    table_each(&gateway->handles, note_if_expired, &expired);
    for (size_t i = 0; i < expired.count; i++) {
        struct handle *handle =
            table_find(&gateway->handles, expired.items[i], strlen(expired.items[i]));

        if (handle && handle->request)
            request_cancel(handle->request);
        else if (handle)
            handle_free(handle);
    }
    strlist_free(&expired);
}
