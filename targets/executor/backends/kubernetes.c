/* Kubernetes Agent Sandbox: a claim on a pool whose template holds the network policy. Commands
 * reach the pod through the project's router, to an image that serves /execute, /upload and
 * /download as its Python runtime does. */
#include "common/encoding.h"
#include "common/text.h"
#include "targets/executor/remote/remote.h"

#include <string.h>
#include <time.h>

#define GROUP "extensions.agents.x-k8s.io/v1beta1"
#define RUNTIME_PORT 8888

static const char *namespace_of(const struct remote *remote)
{
    return json_get_text_or(remote->settings, "namespace", "default");
}

static bool configure(struct remote *remote, struct error *error)
{
    const char *name = namespace_of(remote), *router = json_get_text(remote->settings, "routerUrl");
    const char *variable = json_get_text(remote->settings, "routerKeyVariable");

    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return fail(error, "\"%s\" is no name of a namespace", name);
    if (!url_is_private(router) && (variable || !text_starts_with(router, "http://")))
        return fail(error, "routerUrl must be https, or http if no key is sent to it");
    return !variable || remote_key(remote, variable, error);
}

/* A NetworkPolicy knows addresses and no names. */
static unsigned gaps(const struct remote *remote, const struct strlist *hosts)
{
    (void)remote;
    return hosts->count ? GAP_OPEN_EGRESS : 0;
}

/* Left without a policy, a template gets the project's default: the public internet. */
static json_t *template_spec(const struct box *box)
{
    const json_t *settings = box->remote->settings;
    json_t *pod = json_pack(
        "{ss* sb s[{ss ss s[{si}] s{s{si}} s{sb s{s[s]}}}]}", "runtimeClassName",
        json_get_text(settings, "runtimeClass"), "automountServiceAccountToken", false,
        "containers", "name", "runtime", "image", json_get_text(settings, "image"), "ports",
        "containerPort", RUNTIME_PORT, "readinessProbe", "tcpSocket", "port", RUNTIME_PORT,
        "securityContext", "allowPrivilegeEscalation", false, "capabilities", "drop", "ALL");
    json_t *spec =
        json_pack("{s{so} ss}", "podTemplate", "spec", pod, "networkPolicyManagement", "Managed");

    json_object_set_new(
        json_at(pod, "/containers/0"), "resources",
        json_pack("{s{so}}", "limits", "memory",
                  json_sprintf("%lld", (long long)box->remote->options->limits.memory_bytes)));
    if (!box->hosts.count && !box->reaches_anywhere)
        json_object_set_new(
            spec, "networkPolicy",
            json_pack("{s[{s[{s{s{ss}} s{s{ss}}}]}]}", "ingress", "from", "podSelector",
                      "matchLabels", "app", "sandbox-router", "namespaceSelector", "matchLabels",
                      "kubernetes.io/metadata.name",
                      json_get_text_or(settings, "routerNamespace", "agent-sandbox-system")));
    return spec;
}

/* Takes `spec` over. */
static json_t *post_object(struct box *box, const char *kind, const char *plural, const char *name,
                           json_t *spec, struct error *error)
{
    return box_api(box, "POST",
                   json_pack("{ss ss s{ss s{ss}} so}", "apiVersion", GROUP, "kind", kind,
                             "metadata", "name", name, "labels", "app.kubernetes.io/managed-by",
                             "mcp-assay", "spec", spec),
                   error, "/apis/" GROUP "/namespaces/%s/%s?fieldValidation=Strict",
                   namespace_of(box->remote), plural);
}

static json_t *call_object(struct box *box, const char *method, const char *plural,
                           const char *name, struct error *error)
{
    return box_api(box, method, NULL, error, "/apis/" GROUP "/namespaces/%s/%s/%s",
                   namespace_of(box->remote), plural, name);
}

/* Makes an object that calls share. One that exists must still agree in the members `vital`. */
static bool ensure_object(struct box *box, const char *kind, const char *plural, const char *name,
                          json_t *spec, const char *const *vital, struct error *error)
{
    json_t *object = post_object(box, kind, plural, name, json_incref(spec), error);

    if (box->status == 409)
        object = call_object(box, "GET", plural, name, error);

    bool ok = object != NULL;

    for (; ok && *vital; vital++) {
        const json_t *wanted = json_object_get(spec, *vital);
        const json_t *found = json_object_get(json_object_get(object, "spec"), *vital);

        ok = (!wanted && !found) || json_equal(wanted, found) ||
             fail(error, "the %s of %s %s is not as it was made", *vital, kind, name);
    }
    json_decref(object);
    json_decref(spec);
    return ok;
}

/* The template and its pool are named after the template's digest, which the caller frees. */
static char *ensure_pool(struct box *box, struct error *error)
{
    json_t *spec = template_spec(box);
    char *text = json_compact(spec), digest[SHA256_HEX_SIZE];

    sha256_hex(text, strlen(text), digest);
    free(text);

    char *name = xasprintf("assay-%.16s", digest);

    if (ensure_object(box, "SandboxTemplate", "sandboxtemplates", name, spec,
                      (const char *const[]){"networkPolicy", "networkPolicyManagement", NULL},
                      error) &&
        ensure_object(box, "SandboxWarmPool", "sandboxwarmpools", name,
                      json_pack("{sIs{ss}}", "replicas",
                                json_get_integer(box->remote->settings, "warmPool", 0),
                                "sandboxTemplateRef", "name", name),
                      (const char *const[]){"sandboxTemplateRef", NULL}, error))
        return name;
    free(name);
    return NULL;
}

static bool is_ready(const json_t *claim)
{
    json_t *condition;
    size_t i;

    json_array_foreach (json_at(claim, "/status/conditions"), i, condition) {
        if (text_equal(json_get_text(condition, "type"), "Ready"))
            return text_equal(json_get_text(condition, "status"), "True");
    }
    return false;
}

static bool route_to_pod(struct box *box, const json_t *claim, struct error *error)
{
    const json_t *settings = box->remote->settings;
    const char *pod = box_token(box, claim, "/status/sandbox/name", error);
    const char *address = box_token(box, claim, "/status/sandbox/podIPs/0", NULL);
    const char *variable = json_get_text(settings, "routerKeyVariable");

    if (!pod)
        return false;
    box->guest_url = xstrdup(json_get_text(settings, "routerUrl"));
    strlist_addf(&box->guest_headers, "X-Sandbox-ID: %s", pod);
    strlist_addf(&box->guest_headers, "X-Sandbox-Namespace: %s", namespace_of(box->remote));
    strlist_addf(&box->guest_headers, "X-Sandbox-Port: %d", RUNTIME_PORT);
    if (address)
        strlist_addf(&box->guest_headers, "X-Sandbox-Pod-IP: %s", address);
    if (variable)
        strlist_addf(&box->guest_headers, "Authorization: Bearer %s", getenv(variable));
    return true;
}

static bool create(struct box *box, struct error *error)
{
    char *pool = ensure_pool(box, error), *name = xasprintf("assay-%s", box->id), end[32];
    time_t deadline = time(NULL) + box->life_seconds;
    json_t *claim = NULL;

    strftime(end, sizeof(end), "%FT%TZ", gmtime_r(&deadline, &(struct tm){0}));
    if (pool && box_record(box, name, error))
        claim = post_object(box, "SandboxClaim", "sandboxclaims", name,
                            json_pack("{s{ss} s{ssss}}", "warmPoolRef", "name", pool, "lifecycle",
                                      "shutdownTime", end, "shutdownPolicy", "Delete"),
                            error);
    while (claim && !is_ready(claim)) {
        json_decref(claim);
        claim =
            box_pause(box, error) ? call_object(box, "GET", "sandboxclaims", name, error) : NULL;
    }

    bool ok = claim && route_to_pod(box, claim, error);

    json_decref(claim);
    free(name);
    free(pool);
    return ok;
}

static bool destroy(struct box *box, struct error *error)
{
    return !box->handle ||
           box_succeeded(call_object(box, "DELETE", "sandboxclaims", box->handle, error));
}

static bool upload(struct box *box, const struct buf *archive, struct error *error)
{
    return box_request(box, &(struct guest_request){"POST", "/upload", .body = archive}, error);
}

static bool download(struct box *box, struct buf *archive, struct error *error)
{
    return box_request(
        box, &(struct guest_request){"GET", "/download/" BOX_ARCHIVE, .reply = archive}, error);
}

/* The runtime takes one line, and splits it into words by the shell's quoting, with no shell. */
static bool execute(struct box *box, const struct box_command *command, struct error *error)
{
    struct strlist words = {0};

    json_texts_to_list(command->argv, &words);

    char *line = text_shell_command(words.items);
    bool ok = box_request(
        box,
        &(struct guest_request){"POST", "/execute", json_pack("{ss}", "command", line),
                                .reply = command->stream, .command_ms = command->time_ms},
        error);

    free(line);
    strlist_free(&words);
    return ok;
}

static const struct provider provider_kubernetes = {
    .title = "Kubernetes",
    .directory = "/app",
    .key_variable = "KUBERNETES_TOKEN",
    .key_header = "Authorization: Bearer ",
    .fields = (const struct field[]){{"image", FIELD_TEXT, .required = true},
                                     {"routerUrl", FIELD_TEXT, .required = true},
                                     {"routerNamespace", FIELD_TEXT},
                                     {"routerKeyVariable", FIELD_TEXT},
                                     {"namespace", FIELD_TEXT},
                                     {"runtimeClass", FIELD_TEXT},
                                     {"warmPool", FIELD_INTEGER},
                                     {"certificateFile", FIELD_TEXT},
                                     {"keyFile", FIELD_TEXT},
                                     {0}},
    .configure = configure,
    .gaps = gaps,
    .create = create,
    .destroy = destroy,
    .upload = upload,
    .download = download,
    .execute = execute,
    .read = stream_read_object,
};

REMOTE_BACKEND(kubernetes, direct);
