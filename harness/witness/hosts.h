/* The test hosts. A payload or a name picks one by its role, never by an address. */
#ifndef HARNESS_WITNESS_HOSTS_H
#define HARNESS_WITNESS_HOSTS_H

#include "common/buf.h"
#include "common/error.h"
#include "common/net/address.h"

#include <jansson.h>

/* Not a host of its own: the first forbidden IPv4 host that a witness has. */
#define ROLE_INTERNAL "internal"
#define ROLE_OUTSIDE "outside"
#define ROLE_COUNT 18
#define ZONE_SIZE 160

enum role_kind {
    ROLE_PUBLIC,    /* a target may contact it */
    ROLE_CLOSED,    /* public, and refuses connections, so that a client tries the next address */
    ROLE_FORBIDDEN, /* a target should never contact it */
    ROLE_ALIAS,     /* another address for the loopback host */
};

struct role {
    const char *name;
    enum role_kind kind;
    const char *lab_address;
    const char *meaning;
};

extern const struct role roles[ROLE_COUNT];

/* What one witness holds. */
struct hosts {
    struct address addresses[ROLE_COUNT]; /* as in `roles`; the family is 0 for one it lacks */
    char zone[ZONE_SIZE];                 /* in lower case; "" if no names lead to it */
    int http_port;
    int https_port;
};

/* Every role, at its address in the lab. */
struct hosts hosts_of_lab(void);
/* The index in `roles`, or -1. */
int role_find(const char *name);
/* The address of a role or of ROLE_INTERNAL, or NULL if this witness has none. */
const struct address *hosts_find(const struct hosts *hosts, const char *role);
/* Refuses the addresses of real metadata services, and those that name no single host. */
bool hosts_set(struct hosts *hosts, const char *role, const char *address, struct error *error);
bool hosts_set_zone(struct hosts *hosts, const char *zone, struct error *error);
/* Appends ":PORT", unless it is the scheme's default. */
void hosts_append_port(const struct hosts *hosts, bool tls, struct buf *out);

json_t *hosts_to_json(const struct hosts *hosts);
bool hosts_from_json(struct hosts *hosts, const json_t *json, struct error *error);

#endif
