/* A queue of callers that wait for the same event. */
#ifndef TARGETS_GATEWAY_WAITER_H
#define TARGETS_GATEWAY_WAITER_H

#include <stddef.h>

struct waiter {
    struct waiter *next;
    void (*wake)(void *context, const char *failure); /* `failure` is NULL on success */
    void *context;
};

/* All zero is an empty queue. */
struct waiters {
    struct waiter *first, *last;
};

static inline void waiters_add(struct waiters *waiters, struct waiter *waiter)
{
    waiter->next = NULL;
    *(waiters->last ? &waiters->last->next : &waiters->first) = waiter;
    waiters->last = waiter;
}

/* In order of arrival. Whoever is added meanwhile waits for the next time. */
static inline void waiters_wake(struct waiters *waiters, const char *failure)
{
    struct waiter *waiter = waiters->first;

    *waiters = (struct waiters){0};
    for (struct waiter *next; waiter; waiter = next) {
        next = waiter->next;
        waiter->wake(waiter->context, failure);
    }
}

#endif
