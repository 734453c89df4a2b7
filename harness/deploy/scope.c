/* What may be sent to a deployment, where, and how fast. */
#include "common/clock.h"
#include "common/json.h"
#include "common/text.h"
#include "harness/deploy/deployment.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define SECOND_US 1000000
#define MAX_WAIT_SECONDS 120
#define MAX_THROTTLES 5
/* This many requests with no throttling end a row of them. */
#define RECOVERY_REQUESTS 10

bool deployment_in_scope(const struct deployment *deployment, const char *url)
{
    char *origin = http_origin(url);
    bool listed = origin && strlist_contains(&deployment->origins, origin);
    free(origin);
    return listed;
}

bool deployment_allows(const struct deployment *deployment, const char *method,
                       const json_t *params)
{
    const json_t *name = json_object_get(params, "name");
    const char *tool = json_string_value(name);

    /* In any letter case, since a lenient server may read it so. */
    if (strcasestr(method, "tools/call"))
        return tool && strlen(tool) == json_string_length(name) &&
               strlist_contains(&deployment->tools, tool);
    if (strcasestr(method, "resources/read"))
        return deployment->resources;
    return !strcasestr(method, "prompts/get") || deployment->prompts;
}

void deployment_find_absent(const struct deployment *deployment, const json_t *offered,
                            struct strlist *absent)
{
    json_t *names = json_object();
    size_t index;
    json_t *tool;

    json_array_foreach (offered, index, tool)
        json_object_set_new(names, json_get_text_or(tool, "name", ""), json_true());
    for (size_t i = 0; i < deployment->tools.count; i++) {
        if (!json_object_get(names, deployment->tools.items[i]))
            strlist_add(absent, deployment->tools.items[i]);
    }
    json_decref(names);
}

/* Some servers match member names in any letter case, and would find a second method or name. */
static bool has_twin_member(const json_t *object, const char *name)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)object, key, value) {
        if (strcasecmp(key, name) == 0 && strcmp(key, name) != 0)
            return true;
    }
    return false;
}

static bool allows_message(const struct deployment *deployment, const json_t *message)
{
    const json_t *params = json_object_get(message, "params");
    size_t index;
    json_t *member;

    json_array_foreach (message, index, member) {
        if (!allows_message(deployment, member))
            return false;
    }
    return !has_twin_member(message, "method") && !has_twin_member(message, "params") &&
           !has_twin_member(params, "name") &&
           deployment_allows(deployment, json_get_text_or(message, "method", ""), params);
}

/* Nobody can tell what a server makes of broken JSON, so it passes only if it names no tool that
 * the file leaves out. */
static bool allows_broken(const struct deployment *deployment, const char *body, size_t length)
{
    static const char key[] = "\"name\"";
    const char *end = body + length;

    for (const char *at = body; memmem(body, length, "tools", strlen("tools")) &&
                                (at = memmem(at, (size_t)(end - at), key, strlen(key)));) {
        at += strlen(key);
        while (at < end && (*at == ':' || isspace((unsigned char)*at)))
            at++;
        json_t *name =
            json_loadb(at, (size_t)(end - at), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
        bool listed =
            json_is_string(name) && strlist_contains(&deployment->tools, json_string_value(name));
        json_decref(name);
        if (!listed)
            return false;
    }
    return true;
}

bool deployment_permits(const struct deployment *deployment, const struct http_request *request,
                        struct error *error)
{
    if (!deployment_in_scope(deployment, request->url))
        return fail(error, "%s is outside the origins that the target file lists", request->url);
    if (!request->body)
        return true;
    size_t length = request->body_length ? request->body_length : strlen(request->body);
    json_t *message =
        json_loadb(request->body, length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    bool allowed = message ? allows_message(deployment, message)
                           : allows_broken(deployment, request->body, length);
    json_decref(message);
    return allowed || fail(error, "the target file does not list what this request would call");
}

static bool passes_time_cap(const struct pacing *pacing, int64_t moment_us)
{
    return moment_us - pacing->started_us > pacing->max_seconds * SECOND_US;
}

bool deployment_pace(struct deployment *deployment, struct error *error)
{
    struct pacing *pacing = &deployment->pacing;
    int64_t now = clock_us();
    int64_t turn = pacing->next_turn_us > now ? pacing->next_turn_us : now;

    if (pacing->requests == 0)
        pacing->started_us = now;
    if (pacing->requests >= pacing->max_requests)
        return fail(error,
                    "the scan reached its cap of %" PRId64 " requests: raise limits.requests, "
                    "or split it with --class or --shard",
                    pacing->max_requests);
    if (passes_time_cap(pacing, turn))
        return fail(error,
                    "the scan reached its cap of %" PRId64 " seconds: raise limits.seconds or "
                    "limits.rate, or split it with --class or --shard",
                    pacing->max_seconds);
    if (turn > now)
        clock_sleep_ms((turn - now + 999) / 1000);
    pacing->requests++;
    pacing->next_turn_us = turn + (pacing->rate > 0 ? SECOND_US / pacing->rate : 0);
    return true;
}

bool deployment_is_throttling(const struct http_response *response)
{
    return response->status == 429 || response->status == 503;
}

/* Retry-After is a count of seconds or a date. */
static int64_t seconds_to_wait(const char *retry_after, int64_t fallback)
{
    int64_t seconds;

    if (!retry_after)
        return fallback;
    if (text_to_integer(retry_after, 0, INT64_MAX, &seconds))
        return seconds;
    time_t date = curl_getdate(retry_after, NULL);
    return date < 0 ? fallback : date > time(NULL) ? date - time(NULL) : 0;
}

bool deployment_throttled(struct deployment *deployment, const char *retry_after,
                          struct error *error)
{
    struct pacing *pacing = &deployment->pacing;
    int64_t now = clock_us();

    /* Requests that were in flight together are turned away together: that is one throttling. */
    if (now >= pacing->held_until_us) {
        bool recovered = pacing->requests - pacing->throttled_at > RECOVERY_REQUESTS;
        pacing->throttles = recovered ? 1 : pacing->throttles + 1;
        pacing->throttled_at = pacing->requests;
        pacing->rate = pacing->rate ? (pacing->rate + 1) / 2 : DEPLOYMENT_DEFAULT_RATE;
    }
    if (pacing->throttles >= MAX_THROTTLES)
        return fail(error, "the target keeps throttling the scan (429 or 503): lower limits.rate, "
                           "or raise its quota");
    int64_t seconds = seconds_to_wait(retry_after, pacing->throttles);
    if (seconds > MAX_WAIT_SECONDS || passes_time_cap(pacing, now + seconds * SECOND_US))
        return fail(error,
                    "the target throttles the scan, and asks for a wait of %" PRId64
                    " seconds, which is too long",
                    seconds);
    if (pacing->next_turn_us < now + seconds * SECOND_US)
        pacing->next_turn_us = now + seconds * SECOND_US;
    pacing->held_until_us = now + seconds * SECOND_US;
    return true;
}

static bool guard(void *deployment, const struct http_request *request, struct error *error)
{
    return deployment_permits(deployment, request, error) && deployment_pace(deployment, error);
}

static bool retry(void *deployment, const struct http_response *response, int attempt)
{
    return deployment_is_throttling(response) && attempt < MAX_THROTTLES &&
           deployment_throttled(deployment, http_header(&response->headers, "Retry-After"), NULL);
}

struct http_route deployment_route(struct deployment *deployment)
{
    return (struct http_route){.ca_file = deployment->ca_file,
                               .certificate_file = deployment->certificate_file,
                               .key_file = deployment->key_file,
                               .proxy = deployment->proxy,
                               .guard = guard,
                               .retry = retry,
                               .context = deployment};
}
