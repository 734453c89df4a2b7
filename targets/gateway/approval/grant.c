#include "targets/gateway/approval/grant.h"

#include "targets/gateway/mcp/request.h"

#include <string.h>

struct grant {
    struct table_entry entry;
    char *key;
    int64_t expires;
};

struct sweep {
    struct table *grants;
    int64_t now;
};

bool verdict_grants(enum verdict verdict)
{
    return verdict == VERDICT_APPROVED;
}

static char *grant_key(struct request *request)
{
    return xasprintf("%s%s", request_binding(request), request->principal->account->key);
}

void grant_add(struct table *grants, struct request *request, int64_t expires)
{
    struct grant *grant = xmalloc(sizeof(*grant));

    grant->key = grant_key(request);
    grant->expires = expires;
    table_add(grants, &grant->entry, grant->key, strlen(grant->key));
}

static void grant_free(struct table *grants, struct grant *grant)
{
    table_remove(grants, &grant->entry);
    free(grant->key);
    free(grant);
}

bool grant_take(struct table *grants, struct request *request, int64_t now)
{
    char *key = grant_key(request);
    struct grant *grant = table_find(grants, key, strlen(key));
    bool valid = grant && now < grant->expires;

    if (grant)
        grant_free(grants, grant);
    free(key);
    return valid;
}

static void sweep_one(void *entry, void *context)
{
    const struct sweep *sweep = context;
    struct grant *grant = entry;

    if (sweep->now >= grant->expires)
        grant_free(sweep->grants, grant);
}

void grants_expire(struct table *grants, int64_t now)
{
    table_each(grants, sweep_one, &(struct sweep){grants, now});
}
