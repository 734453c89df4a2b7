/* From a bearer token to who is calling. */
#ifndef TARGETS_GATEWAY_AUTH_AUTH_H
#define TARGETS_GATEWAY_AUTH_AUTH_H

#include "targets/gateway/tenant/account.h"

enum {
    AUTH_DIGEST_SIZE = 32,
    AUTH_MAX_TOKEN = 16384
};

/* A verified token. These are cached under the token's digest, so a signature is checked once. */
struct principal {
    struct table_entry entry;
    unsigned char digest[AUTH_DIGEST_SIZE];
    size_t references;
    char *token; /* kept to redact it */
    struct account *account;
    json_t *scopes;
    json_t *claims; /* NULL for a static token */
};

struct auth *auth_open(struct gateway *gateway, struct error *error);

/* False until a key set named by URL has been asked for once. */
bool auth_ready(const struct auth *auth);
void auth_tick(struct auth *auth, int64_t now);
void auth_close(struct auth *auth);

/* `authorization` is the header, or NULL. The result is valid until the next call or tick. */
struct principal *auth_identify(struct auth *auth, const char *authorization, struct error *error);

bool principal_current(const struct gateway *gateway, const struct principal *principal);
struct principal *principal_hold(struct principal *principal);
void principal_release(struct principal *principal);

#endif
