#include "harness/witness/network.h"

#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/witness/channel.h"
#include "harness/witness/interface.h"
#include "harness/witness/server.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>

enum {
    /* Each costs two descriptors. */
    MAX_CASE_ADDRESSES = 200,
    /* A connection takes one turn of the loop to be accepted, and one more to be read. */
    TURNS_TO_SETTLE = 2,
};

/* Either the witness runs on `thread`, or `channel` leads to one and only its `hosts` are set. */
struct network {
    struct effects *effects;
    struct witness witness;
    char *ca;
    char *outside_url;
    struct channel *channel;
    pthread_t thread;
    bool running;
    sem_t paused;
    sem_t resumed;
    int case_addresses;
};

static void store_effect(void *effects, enum effect_kind kind, const char *subject, json_t *detail)
{
    effects_add(effects, kind, subject, detail);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

/* Each time the loop is made to exit, it handles what has arrived and then stands still, so that
 * the other thread may touch the witness. */
static void *serve(void *context)
{
    struct network *network = context;

    do {
        event_base_dispatch(network->witness.base);
        for (int i = 0; i < TURNS_TO_SETTLE; i++)
            event_base_loop(network->witness.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
        sem_post(&network->paused);
        wait_for(&network->resumed);
    } while (network->running);
    return NULL;
}

static void pause_witness(struct network *network)
{
    event_base_loopexit(network->witness.base, NULL);
    wait_for(&network->paused);
}

static void resume_witness(struct network *network)
{
    sem_post(&network->resumed);
}

static bool start_thread(struct network *network, struct error *error)
{
    sigset_t all, before;

    sem_init(&network->paused, 0, 0);
    sem_init(&network->resumed, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&network->thread, NULL, serve, network);
    network->running = errno == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return network->running || fail_errno(error, "cannot start the witness's thread");
}

static char *make_outside_url(const struct hosts *hosts)
{
    const struct address *outside = hosts_find(hosts, ROLE_OUTSIDE);
    struct buf url = BUF_UNBOUNDED;
    char text[ADDRESS_TEXT_SIZE];

    if (!outside)
        return NULL;
    if (*hosts->zone)
        buf_printf(&url, "http://www.%s", hosts->zone);
    else
        buf_printf(&url, "http://%s", address_url_host(outside, text));
    hosts_append_port(hosts, false, &url);
    return buf_take(&url);
}

struct network *network_start(struct effects *effects, struct error *error)
{
    struct network *network = xcalloc(1, sizeof(*network));
    struct witness *witness = &network->witness;
    struct address resolver;
    int dns_port = 53;

    network->effects = effects;
    witness->hosts = hosts_of_lab();
    witness->record = store_effect;
    witness->context = effects;
    address_parse(LAB_RESOLVER, &resolver);
    if (!interface_add_hosts(&witness->hosts, error) || !witness_open(witness, error) ||
        !witness_serve_dns(witness, &resolver, &dns_port, error) || !start_thread(network, error)) {
        error_add_context(error, "cannot start the network witness");
        network_stop(network);
        return NULL;
    }
    network->ca = xstrdup(authority_pem(witness->authority));
    network->outside_url = make_outside_url(&witness->hosts);
    return network;
}

struct network *network_attach(const char *url, const char *token, const char *proxy,
                               struct effects *effects, struct error *error)
{
    struct network *network = xcalloc(1, sizeof(*network));

    network->effects = effects;
    network->channel =
        channel_open(url, token, proxy, &network->witness.hosts, &network->ca, error);
    if (!network->channel) {
        network_stop(network);
        return NULL;
    }
    network->outside_url = make_outside_url(&network->witness.hosts);
    return network;
}

void network_stop(struct network *network)
{
    if (!network)
        return;
    if (network->running) {
        pause_witness(network);
        network->running = false;
        resume_witness(network);
        pthread_join(network->thread, NULL);
    }
    witness_close(&network->witness);
    channel_close(network->channel);
    free(network->outside_url);
    free(network->ca);
    free(network);
}

const char *network_ca(const struct network *network)
{
    return network->ca;
}

const struct hosts *network_hosts(const struct network *network)
{
    return &network->witness.hosts;
}

const char *network_outside_url(const struct network *network)
{
    return network->outside_url;
}

bool network_case_address(struct network *network, const char *case_id, struct address *address,
                          struct error *error)
{
    if (!network->running)
        return fail(error, "only the lab has an address for each case");
    /* Only this thread changes the list. */
    for (const struct listener *known = network->witness.listeners; known; known = known->next) {
        if (text_equal(known->case_id, case_id)) {
            *address = known->address;
            return true;
        }
    }
    if (network->case_addresses == MAX_CASE_ADDRESSES)
        return fail(error, "all %d addresses for single cases are taken", MAX_CASE_ADDRESSES);

    *address = (struct address){AF_INET, {127, 77, 0, (uint8_t)++network->case_addresses}};
    pause_witness(network);
    bool added =
        witness_add_host(&network->witness, &roles[role_find("loopback")], address, case_id, error);
    resume_witness(network);
    return added;
}

void network_set_upstream(struct network *network, enum upstream upstream)
{
    if (!network->running)
        return;
    pause_witness(network);
    network->witness.upstream = upstream;
    resume_witness(network);
}

void network_sync(struct network *network)
{
    struct error error;

    if (network->running) {
        pause_witness(network);
        resume_witness(network);
        if (witness_was_overloaded())
            effects_mark_lost(network->effects, "the target opened too many connections");
    } else if (!channel_collect(network->channel, network->effects, &error)) {
        effects_mark_lost(network->effects, error.text);
    }
}

bool network_verify_zone(struct network *network, struct error *error)
{
    const char *zone = network->witness.hosts.zone;
    char id[CASE_ID_SIZE];
    struct addrinfo *found = NULL;

    if (*zone == '\0')
        return fail(error, "the witness has no DNS zone; start it with --zone");
    effects_new_case(network->effects, id);
    char *name = xasprintf("%s.%s", id, zone);
    int status = getaddrinfo(name, NULL, NULL, &found);
    if (status == 0)
        freeaddrinfo(found);
    free(name);
    network_sync(network);
    return effects_next(network->effects, id, NULL) ||
           fail(error, "a lookup in %s did not reach the witness (%s); delegate the zone to it",
                zone, status == 0 ? "another server answered" : gai_strerror(status));
}
