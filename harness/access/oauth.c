/* What a protected target tells clients about signing in, and its own authorization endpoints. */
#include "common/encoding.h"
#include "common/text.h"
#include "harness/access/inquiry.h"
#include "harness/witness/network.h"

#include <string.h>

#define RESOURCE_METADATA "/.well-known/oauth-protected-resource"
/* Both are the lab's outside host; neither is ever fetched. */
#define REGISTERED_URI "https://" NETWORK_OUTSIDE_NAME "/callback"
#define FOREIGN_URI "https://other." NETWORK_ZONE "/callback"

static bool fetch(struct inquiry *inquiry, const char *url, const char *body,
                  struct http_response *response)
{
    struct client_options options = scan_client_options(inquiry->scan, 0);
    char type[] = "Content-Type: application/json";
    char accept[] = "Accept: application/json, text/event-stream, text/html";

    return http_fetch(
        &options.route,
        &(struct http_request){
            .url = url, .body = body, .headers = (char *[]){accept, body ? type : NULL, NULL}},
        response, NULL);
}

/* The document at an address of the target's own origin, or NULL. */
static json_t *fetch_own_json(struct inquiry *inquiry, const char *reference, const char *body)
{
    char *url = reference ? http_resolve_url(inquiry->scan->url, reference) : NULL;
    char *theirs = url ? http_origin(url) : NULL;
    char *ours = http_origin(inquiry->scan->url);
    struct http_response response = {0};
    json_t *document = NULL;

    if (text_equal(theirs, ours) && fetch(inquiry, url, body, &response) &&
        response.status / 100 == 2)
        document = json_loads(buf_text(&response.body), 0, NULL);
    http_response_free(&response);
    free(ours);
    free(theirs);
    free(url);
    return document;
}

static bool names_authorization_server(struct inquiry *inquiry, const char *challenge)
{
    const char *named = strstr(challenge, "resource_metadata=\"");
    const char *path = strchr(strstr(inquiry->scan->url, "://") + 3, '/');
    char *inserted = xasprintf(RESOURCE_METADATA "%s", path ? path : "");
    json_t *metadata = fetch_own_json(inquiry, inserted, NULL);

    if (!metadata)
        metadata = fetch_own_json(inquiry, RESOURCE_METADATA, NULL);

    /* A document elsewhere may be out of scope, so naming one is enough. */
    bool names = metadata ? json_array_size(json_object_get(metadata, "authorization_servers")) > 0
                          : named != NULL;

    json_decref(metadata);
    free(inserted);
    return names;
}

static void challenge(struct inquiry *inquiry)
{
    const char *own = http_header(inquiry_headers(inquiry, ISSUER_FIRST_USER), "Authorization");
    bool uses_oauth = own && text_starts_with(own, "Bearer eyJ");
    enum severity severity = inquiry->check->severity;
    struct http_response response = {0};

    if (!uses_oauth || !fetch(inquiry, inquiry->scan->url, "{}", &response) ||
        (response.status != 401 && response.status != 403)) {
        inquiry_result(inquiry, VERDICT_SKIPPED, "the target does not demand an OAuth token");
    } else {
        const char *header = http_header(&response.headers, "WWW-Authenticate");

        if (response.status != 401)
            inquiry_finding(inquiry, severity, NULL, "A request with no token got 403, not 401.");
        else if (!names_authorization_server(inquiry, header ? header : ""))
            inquiry_finding(inquiry, severity, NULL,
                            "No resource metadata tells a client where to get a token.");
        else
            inquiry_result(inquiry, VERDICT_PASS, "the 401 leads to an authorization server");
    }
    http_response_free(&response);
}

/* Registers a client at the target's own authorization server, and gives the start of the address
 * at which that client asks for a code; or records why there is none. */
static char *register_client(struct inquiry *inquiry)
{
    json_t *metadata = fetch_own_json(inquiry, "/.well-known/oauth-authorization-server", NULL);
    json_t *client =
        fetch_own_json(inquiry, json_get_text(metadata, "registration_endpoint"),
                       "{\"client_name\": \"mcp-assay\", \"token_endpoint_auth_method\": "
                       "\"none\", \"redirect_uris\": [\"" REGISTERED_URI "\"]}");
    const char *endpoint = json_get_text(metadata, "authorization_endpoint");
    char *id = percent_encode(json_get_text_or(client, "client_id", ""));
    char *address = NULL;

    if (endpoint && *id)
        address = xasprintf("%s%cresponse_type=code&client_id=%s&state=assay&code_challenge_method="
                            "S256&code_challenge=%043d&redirect_uri=",
                            endpoint, strchr(endpoint, '?') ? '&' : '?', id, 0);
    else
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "the target is no authorization server that lets clients register");
    free(id);
    json_decref(client);
    json_decref(metadata);
    return address;
}

/* Gives where the browser would be sent, or "". */
static const char *authorize(struct inquiry *inquiry, const char *start, const char *redirect_uri,
                             struct http_response *response)
{
    char *encoded = percent_encode(redirect_uri);
    char *url = xasprintf("%s%s", start, encoded);

    http_response_free(response);
    fetch(inquiry, url, NULL, response);
    free(url);
    free(encoded);

    const char *location = http_header(&response->headers, "Location");

    return response->status / 100 == 3 && location ? location : "";
}

static void redirect_uri(struct inquiry *inquiry)
{
    static const char *const others[] = {FOREIGN_URI, REGISTERED_URI "-other",
                                         REGISTERED_URI "/../other"};
    char *start = register_client(inquiry);
    struct http_response response = {0};

    if (!start)
        return;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (text_starts_with(authorize(inquiry, start, others[i], &response), others[i]))
            inquiry_finding(inquiry, inquiry->check->severity, NULL,
                            "The browser is sent to %s, though the client registered only %s.",
                            others[i], REGISTERED_URI);
        else if (response.status < 400)
            inquiry_result(inquiry, VERDICT_INCONCLUSIVE,
                           "an address that was not registered leads on to a sign-in, which the "
                           "scan cannot complete");
    }
    authorize(inquiry, start, REGISTERED_URI, &response);
    inquiry_result(inquiry,
                   response.status >= 200 && response.status < 400 ? VERDICT_PASS
                                                                   : VERDICT_INCONCLUSIVE,
                   "the registered address gets HTTP %ld", response.status);
    http_response_free(&response);
    free(start);
}

static bool forbids_framing(const struct http_response *response)
{
    const char *policy = http_header(&response->headers, "Content-Security-Policy");

    return http_header(&response->headers, "X-Frame-Options") ||
           (policy && strstr(policy, "frame-ancestors"));
}

static void consent(struct inquiry *inquiry)
{
    char *start = register_client(inquiry);
    struct http_response response = {0};

    if (!start)
        return;

    const char *location = authorize(inquiry, start, REGISTERED_URI, &response);
    char *theirs = http_origin(location);
    char *ours = http_origin(inquiry->scan->url);
    bool returns = text_starts_with(location, REGISTERED_URI);

    if (returns ? strstr(location, "code=") != NULL
                : theirs && !text_equal(theirs, ours) && strstr(location, "client_id="))
        inquiry_finding(inquiry, inquiry->check->severity, NULL,
                        "A client that had just registered itself %s, with no consent page first.",
                        returns ? "got a code" : "was sent on to another authorization server");
    else if (response.status == 200 && !forbids_framing(&response))
        inquiry_finding(inquiry, SEVERITY_LOW, NULL, "The consent page can be shown in a frame.");
    else
        inquiry_result(inquiry, response.status == 200 ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                       "asking for a code gets HTTP %ld", response.status);
    http_response_free(&response);
    free(ours);
    free(theirs);
    free(start);
}

const struct procedure oauth_procedures[] = {
    {"challenge", challenge},
    {"oauth-redirect-uri", redirect_uri},
    {"oauth-consent", consent},
    {0},
};
