#include "targets/gateway/tenant/account.h"

#include "common/alloc.h"

#include <string.h>

enum {
    BUCKET_REFILL_MS = 1000
};

struct account *account_get(struct gateway *gateway, enum account_realm realm, const char *user)
{
    char *key = xasprintf("%c%s", realm, user);
    struct account *account = table_find(&gateway->accounts, key, strlen(key));

    if (account) {
        free(key);
        return account_hold(account);
    }
    account = xmalloc(sizeof(*account));
    *account = (struct account){.key = key, .user = key + 1, .references = 1};
    TAILQ_INIT(&account->sessions);
    table_add(&gateway->accounts, &account->entry, key, strlen(key));
    return account;
}

struct account *account_hold(struct account *account)
{
    if (account)
        account->references++;
    return account;
}

void account_release(struct account *account)
{
    if (account)
        account->references--;
}

struct sweep {
    struct table *accounts;
    int64_t now;
};

static void sweep_one(void *entry, void *context)
{
    const struct sweep *sweep = context;
    struct account *account = entry;

    if (account->references > 0 || sweep->now - account->calls.updated < BUCKET_REFILL_MS)
        return;
    table_remove(sweep->accounts, &account->entry);
    free(account->key);
    free(account);
}

void accounts_tick(struct gateway *gateway, int64_t now)
{
    table_each(&gateway->accounts, sweep_one, &(struct sweep){&gateway->accounts, now});
}

bool bucket_take(struct bucket *bucket, size_t rate, int64_t now)
{
    double refilled = (double)(now - bucket->updated) * (double)rate / BUCKET_REFILL_MS;

    if (rate == 0)
        return true;
    bucket->spent = bucket->spent > refilled ? bucket->spent - refilled : 0;
    bucket->updated = now;
    if (bucket->spent + 1 > (double)rate)
        return false;
    bucket->spent++;
    return true;
}
