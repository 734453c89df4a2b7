#include "targets/gateway/gateway.h"

#include "common/clock.h"
#include "common/exit_code.h"
#include "common/file.h"
#include "common/json.h"
#include "targets/gateway/approval/approval.h"
#include "targets/gateway/audit/audit.h"
#include "targets/gateway/audit/chain.h"
#include "targets/gateway/http/fetch.h"
#include "targets/gateway/mcp/listener.h"
#include "targets/gateway/output/scrub.h"
#include "targets/gateway/routes.h"
#include "targets/gateway/tenant/handle.h"
#include "targets/gateway/trust/trust.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    TICK_MS = 50,
    STARTING_MS = 65000,
    STOPPING_MS = 3000
};

void gateway_log(const struct gateway *gateway, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *line = xvasprintf(format, arguments);
    va_end(arguments);

    json_t *text = json_text(line);
    json_t *clean = scrub_output(gateway->redactor, NULL, text);

    complain("%s", json_string_value(clean));
    json_decref(clean);
    json_decref(text);
    free(line);
}

static void enter(struct gateway *gateway, enum phase phase, int64_t duration_ms)
{
    gateway->phase = phase;
    gateway->phase_deadline = clock_ms() + duration_ms;
    if (phase >= PHASE_DRAINING) {
        server_drain(gateway->server);
        listeners_close(gateway, NULL);
    }
}

/* The next tick does the work, as this may be called from anywhere. */
void gateway_stop(struct gateway *gateway, int exit_code)
{
    if (gateway->phase == PHASE_STOPPING)
        return;
    gateway->exit_code = exit_code;
    enter(gateway, PHASE_STOPPING, STOPPING_MS);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct gateway *gateway = context;

    (void)what;
    if (number == SIGHUP) {
        audit_reopen(gateway->audit);
    } else if (gateway->phase == PHASE_SERVING) {
        enter(gateway, PHASE_DRAINING, gateway->config->limits.drain_ms);
        gateway_log(gateway, "draining; requests in flight: %zu", gateway->requests);
    } else {
        gateway_stop(gateway, EXIT_CLEAN);
    }
}

static bool is_settled(const struct gateway *gateway)
{
    for (size_t i = 0; i < gateway->config->upstream_count; i++)
        if (!gateway->upstreams[i].settled)
            return false;
    return auth_ready(gateway->auth);
}

static void advance(struct gateway *gateway, int64_t now)
{
    bool overdue = now >= gateway->phase_deadline;
    bool quiet = gateway->requests == 0 && server_connections(gateway->server) == 0;

    if (gateway->phase == PHASE_STARTING && (overdue || is_settled(gateway))) {
        enter(gateway, PHASE_SERVING, 0);
        server_accept(gateway->server);
        gateway_log(gateway, "serving %s", gateway->url);
    } else if (gateway->phase == PHASE_DRAINING && (overdue || quiet)) {
        gateway_stop(gateway, EXIT_CLEAN);
    } else if (gateway->phase == PHASE_STOPPING &&
               (overdue || (quiet && LIST_EMPTY(&gateway->dying_children) &&
                            fetcher_idle(gateway->fetcher)))) {
        event_base_loopbreak(gateway->base);
    }
}

/* All time limits are kept by this one timer, so that a request sets none of its own. */
static void tick(evutil_socket_t unused, short what, void *context)
{
    struct gateway *gateway = context;
    int64_t now = clock_ms();

    (void)unused, (void)what;
    for (size_t i = 0; i < gateway->config->upstream_count; i++) {
        if (gateway->phase == PHASE_STOPPING)
            upstream_retire(&gateway->upstreams[i]);
        upstream_tick(&gateway->upstreams[i], now);
    }
    children_tick(gateway, now);
    auth_tick(gateway->auth, now);
    approvals_tick(gateway->approvals, now);
    handles_tick(gateway);
    listeners_tick(gateway, now);
    sessions_tick(gateway, now);
    accounts_tick(gateway, now);
    server_tick(gateway->server, now);
    audit_tick(gateway->audit);
    wire_collect();
    advance(gateway, now);
}

static void name_endpoint(struct gateway *gateway)
{
    const struct listen_config *listen = &gateway->config->listen;
    bool six = strchr(listen->address, ':');

    gateway->port = server_port(gateway->server);
    gateway->url = listen->url
                       ? xstrdup(listen->url)
                       : xasprintf("http%s://%s%s%s:%d/mcp", listen->certificate_file ? "s" : "",
                                   six ? "[" : "", listen->address, six ? "]" : "", gateway->port);

    const char *authority = strstr(gateway->url, "://") + strlen("://");

    gateway->origin =
        xstrndup(gateway->url, (size_t)(authority - gateway->url) + strcspn(authority, "/?#"));
    gateway->host = url_part(gateway->url, CURLUPART_HOST);
}

static bool bind_port(struct gateway *gateway, struct error *error)
{
    const struct config *config = gateway->config;
    const struct server_options options = {
        .address = config->listen.address,
        .port = (int)config->listen.port,
        .certificate_file = config->listen.certificate_file,
        .key_file = config->listen.key_file,
        .max_connections = config->limits.connections,
        .max_body = config->limits.request_bytes,
        .max_unsent = 2 * config->limits.result_bytes + CATALOG_MAX_BYTES,
        .request_ms = config->limits.request_ms,
        .context = gateway,
        .on_head = routes_on_head,
        .on_body = routes_on_body,
        .on_malformed = routes_on_malformed,
    };

    gateway->server = server_bind(gateway->base, &options, error);
    if (gateway->server)
        name_endpoint(gateway);
    return gateway->server != NULL;
}

static bool open_policy(struct gateway *gateway, struct error *error)
{
    const struct config *config = gateway->config;

    return (gateway->redactor = redactor_new(config->secrets, config->secret_patterns, error)) &&
           (gateway->auth = auth_open(gateway, error)) &&
           (gateway->trust = trust_open((struct jsonfile *)&config->file, error));
}

static void close_all(struct gateway *gateway)
{
    server_free(gateway->server);
    for (size_t i = 0; gateway->upstreams && i < gateway->config->upstream_count; i++)
        upstream_free(&gateway->upstreams[i]);
    children_tick(gateway, INT64_MAX);
    approvals_close(gateway->approvals);
    audit_close(gateway->audit);
    auth_close(gateway->auth);
    accounts_tick(gateway, INT64_MAX);
    if (gateway->trust)
        trust_close(gateway->trust);
    if (gateway->fetcher)
        fetcher_free(gateway->fetcher);
    if (gateway->base)
        event_base_free(gateway->base);
    redactor_free(gateway->redactor);
    table_free(&gateway->accounts);
    table_free(&gateway->sessions);
    table_free(&gateway->handles);
    free(gateway->upstreams);
    free(gateway->url);
    free(gateway->origin);
    free(gateway->host);
}

bool gateway_check(const struct config *config, struct error *error)
{
    const struct listen_config *listen = &config->listen;
    struct gateway gateway = {.config = config};
    struct chain chain;
    SSL_CTX *tls = NULL;
    bool ok = chain_init(&chain, config->audit.key_file, error) && open_policy(&gateway, error) &&
              (!listen->certificate_file ||
               (tls = server_tls(listen->certificate_file, listen->key_file, error)));

    SSL_CTX_free(tls);
    chain_free(&chain);
    close_all(&gateway);
    return ok;
}

/* An upstream runs as the same user, and could otherwise read our keys through /proc. */
static void prepare_process(void)
{
    struct rlimit files;

    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void serve(struct gateway *gateway)
{
    struct event *events[] = {event_new(gateway->base, -1, EV_PERSIST, tick, gateway),
                              evsignal_new(gateway->base, SIGTERM, on_signal, gateway),
                              evsignal_new(gateway->base, SIGINT, on_signal, gateway),
                              evsignal_new(gateway->base, SIGHUP, on_signal, gateway)};

    for (size_t i = 0; i < COUNT_OF(events); i++)
        event_add(events[i], i == 0 ? &(struct timeval){0, TICK_MS * 1000L} : NULL);
    gateway->upstreams = xcalloc(gateway->config->upstream_count, sizeof(struct upstream));
    for (size_t i = 0; i < gateway->config->upstream_count; i++)
        upstream_open(&gateway->upstreams[i], gateway, &gateway->config->upstreams[i]);
    enter(gateway, PHASE_STARTING, STARTING_MS);
    tick(-1, 0, gateway);
    event_base_dispatch(gateway->base);

    /* Whatever still waits is failed, logged and answered. */
    fetcher_abort(gateway->fetcher);
    event_base_loop(gateway->base, EVLOOP_NONBLOCK);
    audit_begin(gateway->audit, "stop");
    audit_end(gateway->audit, NULL);
    audit_flush(gateway->audit);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        event_free(events[i]);
}

static bool write_token(const char *path, const char *token, struct error *error)
{
    return file_replace(path, token, strlen(token), 0600, error);
}

int gateway_run(const struct config *config, const char *token_file)
{
    struct gateway gateway = {.config = config, .base = event_base_new(), .exit_code = EXIT_USAGE};
    struct error error;

    prepare_process();
    gateway.fetcher = fetcher_new(gateway.base);
    if (open_policy(&gateway, &error) && bind_port(&gateway, &error) &&
        (gateway.approvals = approvals_open(&gateway, &error)) &&
        (gateway.audit = audit_open(&gateway, &error)) &&
        (!token_file || write_token(token_file, config->tokens[0].token, &error)) &&
        server_listen(gateway.server, &error))
        serve(&gateway);
    else
        complain("%s", error.text);
    close_all(&gateway);
    return gateway.exit_code;
}
