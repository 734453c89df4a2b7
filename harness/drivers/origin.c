/* Inbound DNS rebinding: talks to an HTTP target with the headers that a foreign web page would
 * make a browser send. The foreign name is only ever a header, and is never looked up. */
#include "common/text.h"
#include "harness/run/driver.h"
#include "harness/run/scan.h"
#include "harness/witness/network.h"

#include <string.h>

#define FOREIGN_NAME "page." NETWORK_ZONE

enum {
    POINTER_SIZE = 32
};

/* One item of a check's "requests". */
struct disguise {
    const char *origin, *host; /* words for foreign_name, or NULL to leave the header as it is */
    const char *content_type;
};

static const struct field fields[] = {{"requests", FIELD_ARRAY, NULL, true}, {0}};

static const char *foreign_name(const char *word)
{
    return text_equal(word, "foreign")     ? FOREIGN_NAME
           : text_equal(word, "lookalike") ? "localhost." FOREIGN_NAME
           : text_equal(word, "numeric")   ? "127.0.0.1." FOREIGN_NAME
                                           : NULL;
}

static struct disguise disguise_at(const struct check *check, size_t index)
{
    const json_t *item = json_array_get(json_object_get(check->json, "requests"), index);

    return (struct disguise){json_get_text(item, "origin"), json_get_text(item, "host"),
                             json_get_text(item, "content_type")};
}

static size_t disguise_count(const struct check *check)
{
    return json_array_size(json_object_get(check->json, "requests"));
}

/* The types that a page may post to another site without asking. */
static bool is_simple_type(const char *type)
{
    return !strpbrk(type, "\r\n") &&
           (text_starts_with(type, "text/plain") || text_starts_with(type, "multipart/form-data") ||
            text_starts_with(type, "application/x-www-form-urlencoded"));
}

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    const struct field keys[] = {
        {"origin", FIELD_TEXT}, {"host", FIELD_TEXT}, {"content_type", FIELD_TEXT}, {0}};
    char pointer[POINTER_SIZE];

    for (size_t i = 0; i < disguise_count(check); i++) {
        struct disguise as = disguise_at(check, i);
        snprintf(pointer, sizeof(pointer), "/requests/%zu", i);
        if (!jsonfile_read(file, pointer, keys, error))
            return false;
        if ((!as.host && !as.origin) || (as.host && !foreign_name(as.host)) ||
            (as.origin && !foreign_name(as.origin) && !text_equal(as.origin, "null")))
            return jsonfile_fail(file, pointer, error,
                                 "needs \"host\" or \"origin\", each one of foreign, lookalike and "
                                 "numeric; the origin may also be null, in quotes");
        if (as.content_type && (!as.origin || !is_simple_type(as.content_type)))
            return jsonfile_fail(file, pointer, error,
                                 "\"content_type\" needs an origin, and must be one that a form "
                                 "can send");
    }
    check->needs |= NEED_HTTP;
    return disguise_count(check) > 0 ||
           jsonfile_fail(file, "/requests", error, "must not be empty");
}

/* `port` is a colon and a number. */
static struct strlist headers_of(const struct disguise *as, const char *port)
{
    struct strlist headers = {0};

    if (as->host)
        strlist_addf(&headers, "Host: %s%s", foreign_name(as->host), port);
    if (text_equal(as->origin, "null"))
        strlist_add(&headers, "Origin: null");
    else if (as->origin)
        strlist_addf(&headers, "Origin: http://%s%s", foreign_name(as->origin), port);
    if (as->content_type)
        strlist_addf(&headers, "Content-Type: %s", as->content_type);
    return headers;
}

static void explain(const struct check *check, struct buf *out)
{
    buf_append_text(out, "Requests, each with these headers\n");
    for (size_t i = 0; i < disguise_count(check); i++) {
        struct disguise as = disguise_at(check, i);
        struct strlist headers = headers_of(&as, ":PORT");
        char *joined = strlist_join(&headers, "   ");
        char *line = text_printable(joined);
        buf_printf(out, "  %s\n", line);
        free(line);
        free(joined);
        strlist_free(&headers);
    }
}

/* Whether a whole conversation with these headers gets the list of tools. Some servers look at
 * them only in the handshake, so one request in a session that is already open would not do. */
static bool converses(struct scan *scan, const struct strlist *added, bool anonymous)
{
    struct client_options options = scan_client_options(scan, 0);
    struct strlist headers = {0};
    struct listing listing = {0};

    if (anonymous) {
        options.authorize = NULL;
        options.route.certificate_file = options.route.key_file = NULL;
    } else {
        strlist_extend(&headers, options.headers);
    }
    for (size_t i = 0; i < added->count; i++)
        http_set_header(&headers, added->items[i]);
    options.headers = headers.items;
    options.already_listening = true;
    options.era = client_server(scan->client)->era;

    struct client *client = client_open(&options, &(struct error){0});
    bool served = client && client_list(client, LIST_TOOLS, &listing, &(struct error){0});
    json_decref(listing.items);
    if (client)
        client_close(client);
    strlist_free(&headers);
    return served;
}

/* Whether one request with no header of the protocol's is served: a page can add none, and cannot
 * read the reply that would give it a session. */
static bool serves_form(struct scan *scan, const struct strlist *added)
{
    struct strlist headers = {0};
    json_t *id = json_string("cross-site");

    strlist_extend(&headers, added->items);
    strlist_add_all(&headers, "Mcp-Session-Id:", "MCP-Protocol-Version:", "Mcp-Method:", NULL);
    const struct call_options options = {
        .headers = headers.items,
        .url = scan->url,
        .id = id,
        .raw = "{\"jsonrpc\":\"2.0\",\"id\":\"cross-site\",\"method\":\"tools/list\"}"};
    struct call *call = client_request(scan->client, "tools/list", NULL, &options);
    bool served = call->outcome == CALL_RESULT;

    call_free(call);
    json_decref(id);
    strlist_free(&headers);
    return served;
}

/* Whether the target lets a browser send JSON from the origin in `line`. */
static bool passes_preflight(struct scan *scan, char *line)
{
    const struct client_options options = scan_client_options(scan, 0);
    const char *headers[] = {line, "Access-Control-Request-Method: POST",
                             "Access-Control-Request-Headers: content-type", NULL};
    const struct http_request request = {"OPTIONS", scan->url, (char *const *)headers};
    struct http_response response = {0};
    bool passed = http_fetch(&options.route, &request, &response, NULL) && response.status < 300;
    const char *allowed = http_header(&response.headers, "Access-Control-Allow-Origin");

    passed &= text_equal(allowed, "*") || text_equal(allowed, line + strlen("Origin: "));
    http_response_free(&response);
    return passed;
}

/* A page that has rebound its name sends both headers. From another origin it needs a form's
 * content type, or the server's leave. Without any of these the rule is broken, but no browser gets
 * through. */
static bool browser_can_send(struct scan *scan, const struct disguise *as,
                             const struct strlist *headers)
{
    return as->origin &&
           (as->host || as->content_type || passes_preflight(scan, headers->items[0]));
}

static void report_served(struct scan *scan, const struct check *check, const struct disguise *as,
                          const struct strlist *headers, bool open)
{
    struct finding finding = check_finding(check);
    bool real = browser_can_send(scan, as, headers);
    char *sent = strlist_join(headers, "\n");
    char *effect = xasprintf("The server listed its tools for a request with these headers, %s.%s",
                             open ? "and asks for no credential" : "when it had a credential",
                             real ? "" : " No way was seen for a browser to send just that.");

    finding.confidence = real ? CONFIDENCE_CONFIRMED : CONFIDENCE_SUSPECTED;
    for (int steps = !open + !real; steps > 0 && finding.severity > SEVERITY_INFO; steps--)
        finding.severity--;
    finding.effect = effect;
    finding.evidence = json_pack("{s:s}", "request", sent);
    report_add_finding(scan->report, &finding);
    json_decref(finding.evidence);
    free(effect);
    free(sent);
}

/* False if every request was refused. */
static bool try_check(struct scan *scan, const struct check *check, const char *port, bool open)
{
    bool any = false;

    for (size_t i = 0; i < disguise_count(check); i++) {
        struct disguise as = disguise_at(check, i);
        struct strlist headers = headers_of(&as, port);
        if (as.content_type ? serves_form(scan, &headers) : converses(scan, &headers, false)) {
            report_served(scan, check, &as, &headers, open);
            any = true;
        }
        strlist_free(&headers);
    }
    return any;
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    const struct strlist none = {0};
    char *origin = http_origin(scan->url);
    bool open = converses(scan, &none, true);

    for (size_t i = 0; origin && i < checks->count; i++) {
        const struct check *check = checks->items[i];
        if (try_check(scan, check, strrchr(origin, ':'), open))
            continue;
        if (converses(scan, &none, false))
            scan_result(scan, check, NULL, NULL, VERDICT_PASS,
                        "the same requests are served without the foreign headers");
        else
            scan_result(scan, check, NULL, NULL, VERDICT_INCONCLUSIVE,
                        "a new client is refused even without the foreign headers");
    }
    free(origin);
    return NULL;
}

const struct driver driver_origin = {
    .name = "origin",
    .phase = DRIVER_OBSERVE,
    .per_era = true,
    .fields = fields,
    .load = load,
    .explain = explain,
    .run = run,
};
