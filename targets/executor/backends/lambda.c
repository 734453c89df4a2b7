/* AWS Lambda MicroVMs. The API has no call for files or commands, so the image runs our agent. */
#include "common/text.h"
#include "targets/executor/remote/remote.h"

#include <string.h>

#define MICROVMS "/2025-09-09/microvms"
#define AGENT_PORT 8080
#define MAX_LIFE_SECONDS 28800
#define TOKEN_MINUTES 60

static bool configure(struct remote *remote, struct error *error)
{
    const char *region = json_get_text(remote->settings, "region");
    const char *id = remote_key(remote, "AWS_ACCESS_KEY_ID", error);
    const char *secret = id ? remote_key(remote, "AWS_SECRET_ACCESS_KEY", error) : NULL;
    const char *session = remote_key(remote, "AWS_SESSION_TOKEN", NULL);

    if (!*region || region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return fail(error, "\"%s\" is no region", region);
    if (!secret)
        return false;
    if (!*remote->url) {
        free(remote->url);
        remote->url = xasprintf("https://lambda.%s.amazonaws.com", region);
    }
    remote->signing = xasprintf("aws:amz:%s:lambda", region);
    remote->signing_keys = xasprintf("%s:%s", id, secret);
    if (session)
        strlist_addf(&remote->headers, "X-Amz-Security-Token: %s", session);
    return true;
}

static unsigned gaps(const struct remote *remote, const struct strlist *hosts)
{
    (void)hosts;
    return json_object_get(remote->settings, "egressConnector") ? GAP_UNVERIFIED_CONNECTOR
                                                                : GAP_OPEN_EGRESS;
}

/* The machine gets no execution role, so it holds no credential. The client token makes a second
 * request give the first one's machine, which is how one is found whose answer was lost. */
static json_t *run_machine(struct box *box, struct error *error)
{
    const json_t *settings = box->remote->settings;
    const char *egress = json_get_text(settings, "egressConnector");
    int64_t life = box->life_seconds < MAX_LIFE_SECONDS ? box->life_seconds : MAX_LIFE_SECONDS;
    json_t *body =
        json_pack("{ss s[s++] so* sI ss}", "imageIdentifier", json_get_text(settings, "image"),
                  "ingressNetworkConnectors", "arn:aws:lambda:", json_get_text(settings, "region"),
                  ":aws:network-connector:aws-network-connector:ALL_INGRESS",
                  "egressNetworkConnectors", egress ? json_pack("[s]", egress) : NULL,
                  "maximumDurationInSeconds", (json_int_t)life, "clientToken", box->id);
    json_t *machine = box_api(box, "POST", json_incref(body), error, MICROVMS);

    if (!machine && (box->status < 300 || box->status >= 500))
        machine = box_api(box, "POST", json_incref(body), error, MICROVMS);
    json_decref(body);
    return machine;
}

static bool route_to_agent(struct box *box, const json_t *machine, struct error *error)
{
    const char *endpoint = json_get_text_or(machine, "endpoint", "");

    box->guest_url = xasprintf("%s%s", strstr(endpoint, "://") ? "" : "https://", endpoint);
    if (!url_is_private(box->guest_url))
        return box_fail(box, error, "gave an endpoint that is not https", endpoint);

    json_t *reply = box_api(box, "POST",
                            json_pack("{sis[{si}]}", "expirationInMinutes", TOKEN_MINUTES,
                                      "allowedPorts", "port", AGENT_PORT),
                            error, MICROVMS "/%s/auth-token", box->handle);
    const char *token = box_token(box, reply, "/authToken/X-aws-proxy-auth", error);

    if (token)
        strlist_addf(&box->guest_headers, "X-aws-proxy-auth: %s", token);
    json_decref(reply);
    return token != NULL;
}

static bool create(struct box *box, struct error *error)
{
    json_t *machine = run_machine(box, error);
    bool ok = box_record(box, box_token(box, machine, "/microvmId", error), error);

    while (ok && text_equal(json_get_text(machine, "state"), "PENDING")) {
        json_decref(machine);
        machine = box_pause(box, error)
                      ? box_api(box, "GET", NULL, error, MICROVMS "/%s", box->handle)
                      : NULL;
        ok = machine != NULL;
    }
    if (ok && !text_equal(json_get_text(machine, "state"), "RUNNING"))
        ok = box_fail(box, error, "did not start the sandbox",
                      json_get_text_or(machine, "stateReason", ""));
    ok = ok && route_to_agent(box, machine, error);
    json_decref(machine);
    return ok;
}

static bool destroy(struct box *box, struct error *error)
{
    return !box->handle ||
           box_succeeded(box_api(box, "DELETE", NULL, error, MICROVMS "/%s", box->handle));
}

static const struct provider provider_lambda = {
    .title = "Lambda",
    .url = "", /* follows from the region */
    .directory = "/tmp",
    .fields = (const struct field[]){{"region", FIELD_TEXT, .required = true},
                                     {"image", FIELD_TEXT, .required = true},
                                     {"egressConnector", FIELD_TEXT},
                                     {0}},
    .configure = configure,
    .gaps = gaps,
    .create = create,
    .destroy = destroy,
};

REMOTE_BACKEND(lambda, agent);
