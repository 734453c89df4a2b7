/* A target file (schemas/target.schema.json): where a deployment is, who we are there, and what we
 * may do. Or a saved command, to be started in the lab. */
#ifndef HARNESS_DEPLOY_DEPLOYMENT_H
#define HARNESS_DEPLOY_DEPLOYMENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "common/strlist.h"
#include "harness/client/http.h"

#define DEPLOYMENT_FILE_LIMIT MIB
#define DEPLOYMENT_DEFAULT_RATE 20

struct credential;

struct pacing {
    int64_t rate; /* requests a second; 0: no limit */
    int64_t max_requests;
    int64_t max_seconds;

    int64_t requests;
    int64_t started_us;
    int64_t next_turn_us;
    int64_t held_until_us;
    int64_t throttled_at; /* the count of requests then */
    int throttles;        /* in a row */
};

struct identity {
    char *name;
    struct strlist headers;        /* its own, after the file's */
    struct credential *credential; /* NULL: headers are all it has */
};

/* What the user planted on the target's host. Any member may be NULL. */
struct deployment_canaries {
    char *file;                  /* an absolute path that no tool should reach */
    char *file_token;            /* its content */
    char *workspace;             /* the folder that tools are confined to */
    char *variable_token;        /* the value of a variable that no tool should see */
    struct strlist read_command; /* prints the file, for `doctor --target` */
};

/* `mcp-assay witness` in the target's network. All NULL if there is none. */
struct deployment_witness {
    char *url; /* its control channel; its origin is in scope */
    char *token;
};

/* `${NAME}` is already filled in everywhere. */
struct deployment {
    char *name; /* for the report; may be NULL */
    char *url;  /* NULL only for a saved stdio command */

    /* A saved command: if it or `image` is set, scan in the lab as if these had been typed. */
    struct strlist command, env, mounts;
    char *image;

    struct strlist headers; /* "Name: value", for every identity */
    struct strlist
        origins;          /* all that may be contacted: of the URL, issuers, witness, and listed */
    struct strlist tools; /* all that may be called */
    struct strlist approval; /* those of them that must ask before they act */
    json_t *arguments;       /* {"tool": {"parameter": value}}, or NULL */
    bool resources, prompts; /* whether they may be read */
    bool disruptive;         /* whether crash, hang and resource checks may run */

    struct identity *identities; /* one or two; the scan runs as the first */
    size_t identity_count;

    char *ca_file, *certificate_file, *key_file, *proxy; /* each may be NULL */
    struct deployment_canaries canaries;
    struct deployment_witness witness;

    struct pacing pacing;

    /* Every credential seen so far, for report_redact. It grows as tokens are refreshed. */
    struct strlist secrets;
};

/* NULL with the file, place and cause: bad input. Contacts nothing and runs nothing. */
struct deployment *deployment_load(const char *path, struct error *error);
struct deployment *deployment_parse(const char *path, const char *bytes, size_t length,
                                    struct error *error);
void deployment_free(struct deployment *deployment);
bool deployment_is_command(const struct deployment *deployment);

bool deployment_in_scope(const struct deployment *deployment, const char *url);
/* Whether the file allows this request. tools/call needs a listed params.name. */
bool deployment_allows(const struct deployment *deployment, const char *method,
                       const json_t *params);

/* Adds the tools that the file lists and the target does not offer. */
void deployment_find_absent(const struct deployment *deployment, const json_t *offered,
                            struct strlist *absent);
/* The last word on an HTTP request, whoever made it: its origin, and every message in its body. */
bool deployment_permits(const struct deployment *deployment, const struct http_request *request,
                        struct error *error);
/* The file's TLS settings and proxy, guarded by scope and pace. */
struct http_route deployment_route(struct deployment *deployment);

/* Sets the identity's "Name: value" headers, first fetching a token if it has none or an
 * expired one. A failure means that the target cannot be tested. */
bool deployment_headers(struct deployment *deployment, size_t identity, struct strlist *headers,
                        struct error *error);
/* After a 401 to an identity's own credential: gets a new token. Fails, saying how to pass
 * credentials, if there is no way to. */
bool deployment_refresh(struct deployment *deployment, size_t identity, struct error *error);

/* Call before each HTTP request. Waits for its turn; fails once a cap is reached. */
bool deployment_pace(struct deployment *deployment, struct error *error);
bool deployment_is_throttling(const struct http_response *response);
/* After such a reply, with its Retry-After (or NULL): holds back the next turn. Fails if the wait
 * would pass the time cap, or the target has throttled too often. */
bool deployment_throttled(struct deployment *deployment, const char *retry_after,
                          struct error *error);

#endif
