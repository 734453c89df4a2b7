/* Starts, connects to and restarts the target, in the lab or as a deployment. */
#include "common/file.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"
#include "harness/lab/lab.h"
#include "harness/run/service.h"
#include "harness/run/state.h"
#include "harness/witness/network.h"

#include <string.h>

#define MAX_RESTARTS 200

#define ENTRY(name) extern const struct service service_##name;
#include "services.inc"
#undef ENTRY

#define ENTRY(name) &service_##name,
static const struct service *const services[] = {
#include "services.inc" // NOLINT(readability-duplicate-include)
    NULL,
};

static bool any_holds(char *const *texts, const char *part)
{
    for (; texts && *texts; texts++) {
        if (strstr(*texts, part))
            return true;
    }
    return false;
}

static bool is_wanted(const struct scan_options *options, const struct service *service)
{
    char *placeholder = xasprintf("{%s", service->name);
    bool wanted = any_holds(options->launch.command, placeholder) ||
                  any_holds(options->launch.env, placeholder) ||
                  any_holds(options->headers, placeholder) ||
                  (options->url && strstr(options->url, placeholder)) ||
                  any_holds(options->services, service->name);

    free(placeholder);
    return wanted;
}

static bool start_services(struct scan *scan, struct error *error)
{
    struct scan_state *state = scan->state;

    for (const struct service *const *service = services; *service; service++) {
        if (!is_wanted(scan->options, *service))
            continue;

        void *started = (*service)->start(scan, error);

        if (!started)
            return fail_within(error, "{%s}", (*service)->name);
        *ARRAY_PUSH(state->services, state->service_count) =
            (struct running_service){*service, started};
    }
    return true;
}

void *scan_service(const struct scan *scan, const char *name)
{
    for (size_t i = 0; i < scan->state->service_count; i++) {
        if (text_equal(scan->state->services[i].service->name, name))
            return scan->state->services[i].state;
    }
    return NULL;
}

/* Clients of a cluster, a daemon, a desktop or a cloud can only fail in the lab, and slowly. A
 * recorder in their place lets benign calls work and shows the arguments that they would get. */
static bool record_service_clients(struct scan *scan, const struct launch *launch,
                                   struct error *error)
{
    static const char *const clients[] = {
        "adb",    "aws",  "az",        "docker",    "flyctl",    "gcloud",
        "gh",     "glab", "helm",      "kubectl",   "mysql",     "oc",
        "podman", "psql", "redis-cli", "systemctl", "terraform", "xdg-open",
    };

    for (size_t i = 0; !scan->options->nests && i < COUNT_OF(clients); i++) {
        bool is_target =
            launch->argv.count > 0 && text_equal(file_name(launch->argv.items[0]), clients[i]);

        if (!is_target && !lab_record_program(scan->lab, clients[i], error))
            return false;
    }
    return true;
}

static bool prepare_lab(struct scan *scan, const struct launch *launch, struct error *error)
{
    const struct scan_options *options = scan->options;

    scan->lab = lab_open(
        &(struct lab_options){.launch = launch, .effects = scan->effects, .nests = options->nests},
        error);
    if (!scan->lab || !(scan->network = network_start(scan->effects, error)) ||
        !lab_trust(scan->lab, network_ca(scan->network), error) ||
        !record_service_clients(scan, launch, error) || !start_services(scan, error) ||
        (options->prepare && !options->prepare(scan, options->context, error)))
        return false;
    if (options->url)
        scan->url = lab_expand(scan->lab, options->url);
    for (char *const *header = options->headers; header && *header; header++)
        strlist_add_owned(&scan->headers, lab_expand(scan->lab, *header));
    return true;
}

bool target_prepare(struct scan *scan, const struct launch *launch, struct error *error)
{
    const struct deployment *deployment = scan->deployment;

    if (!deployment)
        return prepare_lab(scan, launch, error);
    scan->url = xstrdup(deployment->url);
    if (!deployment->witness.url)
        return true;
    scan->network = network_attach(deployment->witness.url, deployment->witness.token,
                                   deployment->proxy, scan->effects, error);
    return scan->network != NULL;
}

static bool target_runs(void *context)
{
    return !lab_exited(((struct caller *)context)->scan->lab, 0);
}

static json_t *fill_form(void *context, const json_t *schema)
{
    struct scan_state *state = ((struct caller *)context)->scan->state;

    json_decref(state->form_asked);
    state->form_asked = json_deep_copy(schema);
    return state->form_answer ? json_deep_copy(state->form_answer)
                              : plan_fill_form(&state->world, schema);
}

struct client_options scan_client_options(struct scan *scan, size_t identity)
{
    const struct deployment *deployment = scan->deployment;
    struct caller *caller = &scan->state->callers[identity % SCAN_MAX_IDENTITIES];
    struct client_options options = {
        .url = scan->url,
        .to_server = scan->state->to_target,
        .from_server = scan->state->from_target,
        .headers = scan->headers.items,
        .context = caller,
        .era = scan->state->era,
        .client_name = scan->client_name,
        .start_timeout_ms = scan->options->start_timeout_ms,
        .call_timeout_ms = scan->options->call_timeout_ms,
    };

    *caller = (struct caller){scan, identity};
    if (deployment) {
        remote_confine(scan, &options);
    } else {
        /* Only in the lab: against a deployment a form may be a real approval. */
        options.fill_form = fill_form;
        options.tick = target_runs;
        options.root = LAB_WORKSPACE;
    }
    return options;
}

struct client *scan_connect(struct scan *scan, size_t identity, char *const *headers,
                            enum client_era era, struct error *error)
{
    struct client_options options = scan_client_options(scan, identity);

    if (!scan->url) {
        error_set(error, "a stdio server has only one client");
        return NULL;
    }
    if (headers)
        options.headers = headers;
    options.era = era;
    options.already_listening = true;
    return client_open(&options, error);
}

static void disconnect(struct scan *scan)
{
    /* Stopped first, so that closing the session never waits for a target that hangs. */
    if (scan->lab)
        lab_stop(scan->lab);
    if (scan->client)
        (scan->lab ? client_abandon : client_close)(scan->client);
    scan->client = NULL;
    fd_close(&scan->state->to_target);
    fd_close(&scan->state->from_target);
}

static int port_of(const char *url)
{
    char *origin = http_origin(url);
    int64_t port = 0;

    if (origin)
        text_to_integer(strrchr(origin, ':') + 1, 1, UINT16_MAX, &port);
    free(origin);
    return (int)port;
}

static bool start_in_lab(struct scan *scan, struct error *error)
{
    lab_stop(scan->lab);
    if (!lab_start(scan->lab, error))
        return false;
    if (scan->url)
        return lab_await_port(scan->lab, port_of(scan->url), scan->options->start_timeout_ms,
                              error);
    fd_close(&scan->state->to_target);
    fd_close(&scan->state->from_target);
    lab_take_stdio(scan->lab, &scan->state->to_target, &scan->state->from_target);
    return true;
}

/* The old client is kept until there is a new one, so that scan->client is never NULL in a driver.
 */
bool target_connect(struct scan *scan, struct error *error)
{
    if (scan->lab && !start_in_lab(scan, error))
        return false;

    struct client_options options = scan_client_options(scan, 0);
    struct client *client = client_open(&options, error);

    if (!client)
        return false;
    if (scan->client)
        (scan->lab ? client_abandon : client_close)(scan->client);
    scan->client = client;
    scan->state->era = client_server(client)->era;
    return true;
}

void target_failed(struct scan *scan, const char *what, const struct error *cause)
{
    struct buf text = BUF_INIT(16 * KIB);

    buf_printf(&text, "%s: %s\n", what, cause->text);
    if (scan->lab)
        lab_explain_failure(scan->lab, &text);
    while (text_ends_with(buf_text(&text), "\n"))
        buf_truncate(&text, text.length - 1);
    scan_fail(scan, "%s", buf_text(&text));
    buf_free(&text);
}

static void read_tool_headers(struct scan *scan)
{
    struct listing tools = {0};

    /* A client learns from the list which arguments to mirror in headers. */
    if (scan->url && scan->state->era == ERA_MODERN)
        client_list(scan->client, LIST_TOOLS, &tools, NULL);
    json_decref(tools.items);
}

bool scan_restart_unlisted(struct scan *scan)
{
    const char *limit = scan->lab ? lab_limit_hit(scan->lab) : NULL;
    struct error error;

    if (limit)
        report_add_fact(scan->report, "Cut off", limit);
    if (++scan->state->restarts > MAX_RESTARTS)
        scan_fail(scan, "the target had to be restarted more than %d times", MAX_RESTARTS);
    if (scan->ended)
        return false;
    /* Killed while it saves, a target leaves a lock or half a file for its next start. */
    if (scan->lab && !limit && client_alive(scan->client))
        scan_await_rest(scan);
    if (!target_connect(scan, &error))
        target_failed(scan, "the target did not come back", &error);
    return !scan->ended;
}

bool scan_restart(struct scan *scan)
{
    if (scan_restart_unlisted(scan))
        read_tool_headers(scan);
    return !scan->ended;
}

void target_close(struct scan *scan)
{
    struct scan_state *state = scan->state;

    disconnect(scan);
    while (state->service_count > 0) {
        struct running_service *running = &state->services[--state->service_count];

        running->service->stop(running->state);
    }
    free(state->services);
    if (scan->network)
        network_stop(scan->network);
    if (scan->lab)
        lab_close(scan->lab);
    strlist_free(&scan->headers);
    free(scan->url);
}
