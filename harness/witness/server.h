/* The witness's listeners, on one event base: DNS, and HTTP and HTTPS for each test host. */
#ifndef HARNESS_WITNESS_SERVER_H
#define HARNESS_WITNESS_SERVER_H

#include "common/net/authority.h"
#include "harness/witness/network.h"
#include "harness/witness/resolver.h"

#include <event2/event.h>
#include <event2/http.h>

/* Set the members down to `context`, and leave the rest zero. */
struct witness {
    struct hosts hosts; /* a port of 0 is replaced by a free one */
    /* In somebody's real network: it keeps no credential, and answers for its zone alone. */
    bool standalone;
    /* Takes over `detail`. */
    void (*record)(void *context, enum effect_kind kind, const char *subject, json_t *detail);
    void *context;

    enum upstream upstream;
    struct event_base *base;
    struct authority *authority;
    struct resolver resolver;
    struct event *dns;
    struct listener *listeners;
};

/* An HTTP or HTTPS server on one address and port. */
struct listener {
    struct witness *witness;
    struct address address;
    int port;                    /* 0 is replaced by a free one */
    struct authority *authority; /* NULL for plain HTTP */
    void (*handle)(struct evhttp_request *request, void *listener);
    void *context;              /* the handler's own */
    const struct role *role;    /* NULL if it is no test host */
    char case_id[CASE_ID_SIZE]; /* "" unless the address belongs to one case */

    char address_text[ADDRESS_TEXT_SIZE];
    struct evhttp *http;
    struct listener *next;
};

/* Makes the base and the CA, and opens every test host. Call witness_close even after a failure. */
bool witness_open(struct witness *witness, struct error *error);
void witness_close(struct witness *witness);
/* Whether a connection ever had to wait because it could not be accepted. */
bool witness_was_overloaded(void);

/* Each replaces a port of 0 by the one it got. */
bool witness_serve_dns(struct witness *witness, const struct address *address, int *port,
                       struct error *error);
bool witness_serve_http(struct witness *witness, struct listener *listener, struct error *error);
/* `case_id` may be NULL. */
bool witness_add_host(struct witness *witness, const struct role *role,
                      const struct address *address, const char *case_id, struct error *error);

/* A test host's handler: records the request, then answers, redirects or fails. */
void witness_answer(struct evhttp_request *request, void *context);
void witness_send_json(struct evhttp_request *request, int status, const char *json);

#endif
