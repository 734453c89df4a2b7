/* The executor's steps for every provider. */
#ifndef TARGETS_EXECUTOR_REMOTE_REMOTE_H
#define TARGETS_EXECUTOR_REMOTE_REMOTE_H

#include "targets/executor/guest.h"
#include "targets/executor/remote/provider.h"

#include <pthread.h>

/* A sandbox's state. While `working`, all of it but `box.cancelled` belongs to the thread. */
struct tenancy {
    struct box box;
    struct sandbox *sandbox;

    /* Copied from the call, which may end while the thread is at work. */
    json_t *command;
    struct sandbox_limits limits;

    struct buf archive;
    json_t *manifest;
    struct transcript transcript;
    enum execution_ending ending;

    struct guest guest;
    struct bufferevent *relay; /* our end of the agent's stream, where that is carried by HTTP */
    struct buf exchange, filter;

    pthread_t thread;
    struct event *finished;
    bool working, succeeded;
    struct error error;
    bool (*work)(struct tenancy *tenancy, struct error *error);
    void (*then)(struct tenancy *tenancy);
};

/* Runs `work` on a thread and then, unless it fails, `then` on the loop. NULL ends the step. */
void tenancy_work(struct tenancy *tenancy, bool (*work)(struct tenancy *, struct error *),
                  void (*then)(struct tenancy *));
bool tenancy_pack(struct tenancy *tenancy, struct error *error);
bool tenancy_unpack(struct tenancy *tenancy, struct error *error);

/* put, run and collect: through the provider's own API (direct.c), or our agent (agent.c). */
void direct_put(struct sandbox *sandbox);
void direct_run(struct sandbox *sandbox);
void direct_collect(struct sandbox *sandbox);
void agent_attach(struct tenancy *tenancy);
void agent_put(struct sandbox *sandbox);
void agent_run(struct sandbox *sandbox);
void agent_collect(struct sandbox *sandbox);

/* settings.c */
void *remote_open(const struct provider *provider, struct backend_options *options,
                  struct error *error);
void remote_close(void *backend_state);
bool remote_accepts(void *backend_state, const struct sandbox_policy *policy, struct error *error);

/* ledger.c */
void box_init(struct box *box, const struct remote *remote, const char *id);
/* Starts the ledger's entry, before anything is made. */
bool box_enter(struct box *box, struct error *error);
/* Destroys the sandbox and frees the box. If that fails, the entry stays for the next start. */
bool box_end(struct box *box, struct error *error);
/* Opens the ledger, and destroys what processes that are gone have left in it. */
bool ledger_open(struct remote *remote, struct error *error);

/* tenancy.c */
void remote_create(struct sandbox *sandbox);
void remote_destroy(struct sandbox *sandbox);

/* Defines backend_NAME from provider_NAME. `way` is direct or agent. */
#define REMOTE_BACKEND(stem, way)                                                                  \
    static void *open_provider(struct backend_options *options, struct error *error)               \
    {                                                                                              \
        return remote_open(&provider_##stem, options, error);                                      \
    }                                                                                              \
    const struct backend backend_##stem = {                                                        \
        .name = #stem,                                                                             \
        .sandbox_size = sizeof(struct tenancy),                                                    \
        .open = open_provider,                                                                     \
        .close = remote_close,                                                                     \
        .accepts = remote_accepts,                                                                 \
        .create = remote_create,                                                                   \
        .put = way##_put,                                                                          \
        .run = way##_run,                                                                          \
        .collect = way##_collect,                                                                  \
        .destroy = remote_destroy,                                                                 \
    }

#endif
