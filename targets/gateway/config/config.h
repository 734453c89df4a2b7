/* The configuration, checked and with its defaults filled in. Lists and maps stay JSON, with
 * variables expanded. File names are absolute. */
#ifndef TARGETS_GATEWAY_CONFIG_CONFIG_H
#define TARGETS_GATEWAY_CONFIG_CONFIG_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/jsonfile.h"
#include "common/strlist.h"

enum isolation {
    ISOLATION_SHARED,
    ISOLATION_USER,
    ISOLATION_SESSION
};

enum list_kind {
    LIST_TOOLS,
    LIST_PROMPTS,
    LIST_RESOURCES,
    LIST_TEMPLATES,
    LIST_KINDS
};

static inline bool kind_has_uri(enum list_kind kind)
{
    return kind == LIST_RESOURCES || kind == LIST_TEMPLATES;
}

struct listen_config {
    int64_t port;
    const char *address, *url, *certificate_file, *key_file;
    const json_t *hosts, *origins;
};

struct token_config {
    const char *user, *token;
    json_t *scopes;
};

struct jwt_config {
    const char *issuer; /* NULL if JWTs are not accepted */
    const char *audience, *algorithm, *key_file, *jwks_file, *jwks_url;
    int64_t leeway_seconds;
};

struct upstream_config {
    const char *name, *prefix, *revision;
    const json_t *allowed[LIST_KINDS]; /* globs */
    enum isolation isolation;
    const json_t *command, *env, *inherit_env;
    const char *directory;
    const char *url, *ca_file;
    const json_t *headers;
};

struct approval_config {
    const json_t *tools, *except, *headers;
    const char *webhook;
    bool terminal;
    int64_t timeout_ms;
};

struct limits {
    size_t rate, request_bytes, result_bytes, connections, calls_per_user, sessions,
        sessions_per_user, links;
    int64_t request_ms, call_ms, call_max_ms, session_ms, state_ms, drain_ms;
};

struct audit_config {
    const char *file, *key_file;
    bool sync;
};

struct config {
    struct jsonfile file;
    struct strlist texts; /* those that are not in the file */
    const char *directory;
    struct listen_config listen;
    struct token_config *tokens;
    size_t token_count;
    const json_t *scope_names;
    struct jwt_config jwt;
    struct upstream_config *upstreams;
    size_t upstream_count;
    struct approval_config approval;
    struct limits limits;
    struct audit_config audit;
    json_t *everything; /* the default list of globs */
    json_t *secrets;
    const json_t *secret_patterns;
};

/* Both leave a config that must be freed, even on failure. */
bool gateway_config_load(struct config *config, const char *path, struct error *error);
bool gateway_config_parse(struct config *config, const char *name, const char *bytes, size_t length,
                          struct error *error);
void gateway_config_free(struct config *config);

/* Whether it is one of the gateway's own: tools:GLOB, resources, prompts or *. */
bool scope_is_known(const char *scope);

#endif
