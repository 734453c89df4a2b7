#include "targets/egress/judge.h"

#include "targets/egress/allowlist.h"

bool judge_host(struct grant *grant, const struct destination *destination, struct error *cause)
{
    if (allowlist_permits(&grant->allowed, destination))
        return true;
    grant_note(grant, NOTE_REFUSED, destination->host);
    return fail(cause, "%s:%d is not on the allowlist of this call", destination->host,
                destination->port);
}

static bool find_destination(const struct incoming *request, bool tls,
                             struct destination *destination, struct error *cause)
{
    const char *target = incoming_target(request);
    const char *host = incoming_header(request, "Host");

    if (request->parser.method == HTTP_TRACE)
        return fail(cause, "TRACE is not forwarded");
    if (target[0] != '/')
        return destination_from_url(target, destination, cause);
    if (!host)
        return fail(cause, "the request names no host");
    if (!destination_from_authority(host, tls, destination, cause))
        return false;
    destination->path = target;
    return true;
}

static int find_route(struct grant *grant, struct forwarding *forwarding, struct error *cause)
{
    const struct destination *destination = &forwarding->destination;

    if (!judge_host(grant, destination, cause))
        return 403;
    if (!route_resolve(&forwarding->route, destination, cause))
        return 502;
    if (route_permitted(&forwarding->route, grant->config))
        return 0;
    grant_note(grant, NOTE_REFUSED, destination->host);
    error_set(cause, "%s leads to an address that is not public", destination->host);
    return 403;
}

int judge_request(struct grant *grant, const struct incoming *request, bool tls,
                  struct reply *reply, struct error *cause)
{
    struct forwarding forwarding = {.config = grant->config, .request = request};

    if (++grant->requests > grant->config->max_requests) {
        error_set(cause, "a call may make %lld requests", (long long)grant->config->max_requests);
        return 429;
    }
    if (!find_destination(request, tls, &forwarding.destination, cause))
        return 400;
    int refusal = find_route(grant, &forwarding, cause);
    if (refusal)
        return refusal;
    forwarding.source = credential_source_for(grant->config, &forwarding.destination);
    if (forwarding.source) {
        forwarding.secret = vault_get(grant->vault, forwarding.source, cause);
        if (!forwarding.secret)
            return 502;
    }

    grant_note(grant, NOTE_CONTACTED, forwarding.destination.host);
    refusal = forward(&forwarding, reply, cause);
    vault_mask(grant->vault, reply->head.data, reply->head.length);
    vault_mask(grant->vault, reply->body.data, reply->body.length);
    return refusal;
}
