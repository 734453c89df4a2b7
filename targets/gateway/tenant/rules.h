/* The rules that keep users apart, and keep what they leave behind from piling up. */
#ifndef TARGETS_GATEWAY_TENANT_RULES_H
#define TARGETS_GATEWAY_TENANT_RULES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TENANT_ID_SIZE = 33
};

struct account;
struct gateway;
struct handle;
struct link;
struct session;

/* 128 random bits, in hex. */
void tenant_new_id(char id[TENANT_ID_SIZE]);

/* The id under which a request goes upstream. Two clients may use the same id, so theirs (NULL for
 * the gateway's own requests) is never used. */
int64_t tenant_upstream_id(struct link *link, const json_t *client_id);

bool tenant_owns_session(const struct account *account, const struct session *session);
bool tenant_owns_handle(const struct account *account, const struct handle *handle);
bool tenant_session_expired(const struct session *session, int64_t now);

/* Ends the user's least recently used session if they have too many. False if all is full. */
bool tenant_make_room(struct gateway *gateway, struct account *account);

#endif
