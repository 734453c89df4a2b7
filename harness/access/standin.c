#include "harness/access/standin.h"

#include "common/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/thread.h>

#define BODY_LIMIT (16 * MIB)

static void dispatch(struct evhttp_request *request, void *context)
{
    struct standin *standin = context;
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    json_t *body = json_loadb((const char *)evbuffer_pullup(input, -1), evbuffer_get_length(input),
                              JSON_ALLOW_NUL, NULL);

    pthread_mutex_lock(&standin->lock);
    standin->handle(standin->context, request, body);
    json_decref(body);
    pthread_mutex_unlock(&standin->lock);
}

static void *serve(void *base)
{
    event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY);
    return NULL;
}

int standin_port(evutil_socket_t listener)
{
    struct sockaddr_in address = {0};

    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
    return ntohs(address.sin_port);
}

bool standin_start(struct standin *standin, standin_handler *handle, void *context,
                   struct error *error)
{
    *standin = (struct standin){.handle = handle, .context = context};
    pthread_mutex_init(&standin->lock, NULL);
    evthread_use_pthreads();
    standin->base = event_base_new();
    standin->http = evhttp_new(standin->base);
    evhttp_set_max_body_size(standin->http, BODY_LIMIT);
    evhttp_set_max_headers_size(standin->http, 64 * KIB);
    evhttp_set_gencb(standin->http, dispatch, standin);

    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(standin->http, "127.0.0.1", 0);

    if (bound) {
        snprintf(standin->origin, sizeof(standin->origin), "http://127.0.0.1:%d",
                 standin_port(evhttp_bound_socket_get_fd(bound)));
        errno = pthread_create(&standin->thread, NULL, serve, standin->base);
        if (errno == 0)
            return true;
    }
    error_set_errno(error, "cannot start a service in the lab");
    evhttp_free(standin->http);
    event_base_free(standin->base);
    return false;
}

static void run_task(evutil_socket_t fd, short what, void *context)
{
    struct standin *standin = context;

    (void)fd;
    (void)what;
    pthread_mutex_lock(&standin->lock);
    standin->task(standin->context);
    standin->task = NULL;
    pthread_mutex_unlock(&standin->lock);
}

void standin_run(struct standin *standin, void (*task)(void *context))
{
    standin->task = task;
    event_base_once(standin->base, -1, EV_TIMEOUT, run_task, standin, NULL);
    for (bool done = false; !done; clock_sleep_ms(!done)) {
        pthread_mutex_lock(&standin->lock);
        done = !standin->task;
        pthread_mutex_unlock(&standin->lock);
    }
}

void standin_stop(struct standin *standin)
{
    event_base_loopexit(standin->base, NULL);
    pthread_join(standin->thread, NULL);
    evhttp_free(standin->http);
    event_base_free(standin->base);
}

void standin_reply(struct evhttp_request *request, int status, json_t *body)
{
    if (body) {
        char *text = json_compact(body);

        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                          "application/json");
        evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s", text);
        free(text);
        json_decref(body);
    }
    evhttp_send_reply(request, status, NULL, NULL);
}
