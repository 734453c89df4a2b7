/* Holds a client to a deployment's scope, pace and credentials. Whatever goes wrong with those ends
 * the scan, so that it can never be taken for the target refusing a payload. */
#include "harness/deploy/deployment.h"
#include "harness/run/state.h"

static bool end_scan(struct scan *scan, const struct error *cause, struct error *error)
{
    scan_fail(scan, "%s", cause->text);
    return fail(error, "%s", cause->text);
}

static bool guard(void *context, const struct http_request *request, struct error *error)
{
    struct scan *scan = context;
    struct error cause;

    if (!deployment_permits(scan->deployment, request, error))
        return false;
    if (scan->ended)
        return fail(error, SCAN_ENDED_EARLY);
    return deployment_pace(scan->deployment, &cause) || end_scan(scan, &cause, error);
}

static bool retry_if_throttled(void *context, const struct http_response *response, int attempt)
{
    struct scan *scan = context;
    const char *retry_after = http_header(&response->headers, "Retry-After");
    struct error cause;

    (void)attempt;
    return !scan->ended && deployment_is_throttling(response) &&
           (deployment_throttled(scan->deployment, retry_after, &cause) ||
            end_scan(scan, &cause, NULL));
}

static bool authorize(void *context, bool refresh, struct strlist *headers, struct error *error)
{
    const struct caller *caller = context;
    struct deployment *deployment = caller->scan->deployment;
    struct error cause;

    if (caller->scan->ended)
        return fail(error, SCAN_ENDED_EARLY);
    return ((!refresh || deployment_refresh(deployment, caller->identity, &cause)) &&
            deployment_headers(deployment, caller->identity, headers, &cause)) ||
           end_scan(caller->scan, &cause, error);
}

void remote_confine(struct scan *scan, struct client_options *options)
{
    options->route = deployment_route(scan->deployment);
    options->route.guard = guard;
    options->route.retry = retry_if_throttled;
    options->route.context = scan;
    options->authorize = authorize;
    options->already_listening = true;
}

void remote_check_answer(struct scan *scan, const struct call *call)
{
    if (scan->deployment && call->http_status == 401)
        scan_fail(scan, "the target answers 401 even to a new token: check the identity's "
                        "token_command or oauth in the target file");
}

void remote_report_absent_tools(struct scan *scan)
{
    struct strlist absent = {0};

    if (scan->deployment && !scan->ended)
        deployment_find_absent(scan->deployment, scan->lists[LIST_TOOLS].items, &absent);
    for (size_t i = 0; i < absent.count; i++)
        report_add_untested(scan->report, absent.items[i], NULL,
                            "the target file lists it, but the target does not offer it");
    strlist_free(&absent);
}
