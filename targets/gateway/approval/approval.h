/* Holds a consequential call until a person, or their webhook, decides on it. */
#ifndef TARGETS_GATEWAY_APPROVAL_APPROVAL_H
#define TARGETS_GATEWAY_APPROVAL_APPROVAL_H

#include "targets/gateway/approval/grant.h"
#include "targets/gateway/mcp/request.h"

struct approval {
    TAILQ_ENTRY(approval) in_queue;
    struct approvals *approvals;
    struct request *request;
    struct waiter *waiter;
    char id[TENANT_ID_SIZE];
    int64_t deadline;
};

struct approvals {
    struct gateway *gateway;
    struct table grants;
    TAILQ_HEAD(, approval) queue; /* for the terminal, which shows the first */
    size_t open;
    struct terminal *terminal;
};

struct approvals *approvals_open(struct gateway *gateway, struct error *error);
void approvals_tick(struct approvals *approvals, int64_t now);
void approvals_close(struct approvals *approvals);

/* False if the lists read so far show that a glob of the config matches no tool. */
bool approvals_check_names(const struct gateway *gateway, struct error *error);

bool approval_needed(const struct request *request);

/* Wakes the waiter, with the reason if the call is not approved. */
void approval_ask(struct request *request, struct waiter *waiter);

/* For the webhook and the terminal. Frees the approval. */
void approval_decide(struct approval *approval, enum verdict verdict);

/* terminal.c */
struct terminal *terminal_open(struct approvals *approvals, struct error *error);
void terminal_prompt(struct terminal *terminal, const struct approval *approval);
void terminal_conclude(struct terminal *terminal, const char *outcome);
void terminal_close(struct terminal *terminal);

#endif
