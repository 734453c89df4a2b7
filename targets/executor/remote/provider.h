/*
 * A back end whose sandboxes lie behind an HTTP API. Each step runs on a thread of its own, so a
 * provider is plain blocking code that sees only its `struct box`.
 */
#ifndef TARGETS_EXECUTOR_REMOTE_PROVIDER_H
#define TARGETS_EXECUTOR_REMOTE_PROVIDER_H

#include "common/process.h"
#include "targets/executor/backend.h"
#include "targets/executor/remote/streams.h"

#include <curl/curl.h>
#include <stdatomic.h>

/* In the provider's folder: the workspace, and the archive that it travels in. */
#define BOX_WORKSPACE "workspace"
#define BOX_ARCHIVE "workspace.tgz"

/* On top of a time limit that a provider is given, so that ours ends a command first. */
#define COMMAND_GRACE_MS 5000

/* Ways in which a provider may fall short of a policy. A config accepts each by its name. */
enum gap {
    GAP_OPEN_EGRESS = 1 << 0,
    GAP_PORTS = 1 << 1,
    GAP_DNS = 1 << 2,
    GAP_DOMAIN_FRONTING = 1 << 3,
    GAP_UNVERIFIED_CONNECTOR = 1 << 4,
};

/* A back end's state, which does not change once it is open. */
struct remote {
    const struct provider *provider;
    const struct backend_options *options;
    json_t *settings;
    char *url;
    const char *directory;
    unsigned accepted_gaps;
    struct strlist headers;       /* for the control API, the key among them */
    struct strlist secrets;       /* kept out of every message */
    char *signing, *signing_keys; /* for AWS Signature Version 4, as libcurl takes them */
    char *ledger;
};

/* One sandbox. */
struct box {
    const struct remote *remote;
    char id[SANDBOX_ID_SIZE];
    struct strlist hosts; /* the names that it may reach, without ports; none for "*" */
    bool reaches_anywhere;
    int64_t life_seconds;

    char *handle; /* what `destroy` needs; set with box_record */
    char *guest_url;
    struct strlist guest_headers;
    char *api_socket; /* a Unix socket in place of the URL's host */
    struct process process;
    int stream; /* to the agent; -1 if it is reached by HTTP */

    CURL *curl;
    long status;    /* of the last reply; 0 if none came */
    bool timed_out; /* likewise */
    bool refused;   /* the provider turned the create down, so there is nothing to destroy */
    int ledger_entry;
    atomic_bool cancelled;
};

struct box_command {
    json_t *argv;
    int64_t time_ms;
    struct buf *stream;
};

struct provider {
    const char *title;
    const char *url, *directory; /* defaults; with no URL the config must give one */
    const char *key_variable;    /* NULL if `configure` sees to the credentials */
    const char *key_header;      /* what comes before the key */
    const struct field *fields;  /* further settings, with NULL destinations */
    bool relays_egress;          /* through our proxy, so that every policy and credential holds */

    bool (*configure)(struct remote *remote, struct error *error); /* may be NULL */
    /* The gaps of a policy with these host patterns, beyond open egress for "*". */
    unsigned (*gaps)(const struct remote *remote, const struct strlist *hosts);
    /* On the event loop's thread, before `create`. May be NULL. */
    bool (*launch)(struct box *box, struct error *error);
    bool (*create)(struct box *box, struct error *error);
    /* May be given a box with nothing but `id`, and a `handle` if one was recorded. */
    bool (*destroy)(struct box *box, struct error *error);

    /* All NULL for a sandbox that runs our agent. */
    bool (*upload)(struct box *box, const struct buf *archive, struct error *error);
    bool (*download)(struct box *box, struct buf *archive, struct error *error);
    bool (*execute)(struct box *box, const struct box_command *command, struct error *error);
    stream_reader *read;
};

/* request.c */

struct guest_request {
    const char *method;
    const char *path;       /* below box->guest_url */
    json_t *json;           /* the body, which is taken over; or else */
    const struct buf *body; /* this, with */
    const char *type;       /* this content type, or as a form's file if NULL */
    const char *header;     /* one more, or NULL */
    struct buf *reply;      /* or NULL */
    int64_t command_ms;     /* set if it runs a command: it is then never sent twice */
};

/* Calls the control API, and takes `body` over. Gives the reply's JSON, or NULL. */
PRINTF_LIKE(5)
json_t *box_api(struct box *box, const char *method, json_t *body, struct error *error,
                const char *path, ...);
/* Frees a reply of box_api, and tells whether there was one. */
bool box_succeeded(json_t *reply);
bool box_request(struct box *box, const struct guest_request *request, struct error *error);
/* Sets "PROVIDER WHAT: WORDS", with the provider's words cleaned, and returns false. */
bool box_fail(const struct box *box, struct error *error, const char *what, const char *words);
/* Waits before the next poll. False once the sandbox is no longer wanted. */
bool box_pause(struct box *box, struct error *error);
/* The string at `pointer` if it can go into a URL's path or a header as it is, else NULL. */
const char *box_token(const struct box *box, const json_t *reply, const char *pointer,
                      struct error *error);
/* HTTPS, or loopback. */
bool url_is_private(const char *url);

/* ledger.c */

/* Sets box->handle, and notes it for the next start in case this process dies. */
bool box_record(struct box *box, const char *handle, struct error *error);

/* settings.c */

/* Reads a key from the environment, and adds it to the secrets. */
const char *remote_key(struct remote *remote, const char *variable, struct error *error);
/* GAP_PORTS if a pattern names a port, or is an address, which is open on every port. */
unsigned port_gap(const struct strlist *hosts);

#endif
