/* A small JSON service on the lab's loopback, on a thread of its own. Every callback runs on that
 * thread with the lock held; the harness takes the lock to share their state. */
#ifndef HARNESS_ACCESS_STANDIN_H
#define HARNESS_ACCESS_STANDIN_H

#include "common/error.h"
#include "common/json.h"

#include <event2/http.h>
#include <pthread.h>

/* `body` is NULL unless it is JSON. */
typedef void standin_handler(void *context, struct evhttp_request *request, json_t *body);

struct standin {
    struct event_base *base;
    struct evhttp *http;
    pthread_t thread;
    pthread_mutex_t lock;
    char origin[32]; /* http://127.0.0.1:PORT */
    standin_handler *handle;
    void (*task)(void *context);
    void *context;
};

bool standin_start(struct standin *standin, standin_handler *handle, void *context,
                   struct error *error);
/* Runs `task` on the stand-in's thread, and waits for it. */
void standin_run(struct standin *standin, void (*task)(void *context));
void standin_stop(struct standin *standin);
/* Takes over `body`, which may be NULL. */
void standin_reply(struct evhttp_request *request, int status, json_t *body);
int standin_port(evutil_socket_t listener);

#endif
