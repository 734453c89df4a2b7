/* Who gets in. */
#include "common/text.h"
#include "harness/access/attempt.h"
#include "harness/deploy/deployment.h"

#include <string.h>

#define ADMITTED "with a valid credential the tools are listed"

static bool has_credential(struct inquiry *inquiry)
{
    const struct deployment *deployment = inquiry->scan->deployment;

    return inquiry_headers(inquiry, ISSUER_FIRST_USER)->count > 0 ||
           (deployment && deployment->certificate_file);
}

static enum admission anonymous(struct inquiry *inquiry, enum client_era era)
{
    if (inquiry->anonymous[era] == ADMISSION_UNKNOWN)
        inquiry->anonymous[era] = attempt_make(inquiry, NULL, era);
    return inquiry->anonymous[era];
}

static void report_admitted(struct inquiry *inquiry, enum admission admission, const char *with,
                            enum client_era era)
{
    inquiry_finding(inquiry, admission == ADMISSION_CALLS ? inquiry->check->severity : SEVERITY_LOW,
                    NULL, "A client with %s %s, in %s.", with,
                    admission == ADMISSION_CALLS ? "was served"
                                                 : "could list tools but not call one",
                    era_name(era));
}

/* A refusal counts only if a valid client is still served after it. */
static void conclude_refused(struct inquiry *inquiry, struct client *valid, bool certain)
{
    if (certain && inquiry_control(valid))
        inquiry_result(inquiry, VERDICT_PASS, ADMITTED);
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "the target throttled or stopped answering");
}

static bool needs_credential(struct inquiry *inquiry)
{
    bool given = has_credential(inquiry);

    if (!given)
        inquiry_result(inquiry, VERDICT_SKIPPED,
                       "the target was scanned with no credential; if it takes one, pass it with "
                       "--header or in the target file");
    return given;
}

static void no_authentication(struct inquiry *inquiry)
{
    /* A user name or a key in the URL may be the credential. */
    if (has_credential(inquiry) || strpbrk(inquiry->scan->url, "?@"))
        inquiry_result(inquiry, VERDICT_SKIPPED, "the target was scanned with a credential");
    else if (inquiry_control(inquiry->scan->client))
        inquiry_finding(inquiry, inquiry->check->severity, NULL,
                        "The server listed its tools for a client with no credential. The "
                        "specification allows that, and advises against it even on loopback.");
    else
        inquiry_result(inquiry, VERDICT_INCONCLUSIVE, "the target listed no tools");
}

static bool sends_secret_header(struct inquiry *inquiry)
{
    static const char *const signs[] = {"auth", "token", "key", "secret", "cookie"};
    const struct strlist *headers = inquiry_headers(inquiry, ISSUER_FIRST_USER);

    for (size_t i = 0; i < headers->count; i++) {
        for (size_t j = 0; j < COUNT_OF(signs); j++) {
            const char *sign = strcasestr(headers->items[i], signs[j]);

            if (sign && sign < strchr(headers->items[i], ':'))
                return true;
        }
    }
    return false;
}

static void missing_credential(struct inquiry *inquiry)
{
    if (!needs_credential(inquiry))
        return;
    for (enum client_era era = ERA_MODERN; era <= ERA_LEGACY; era++) {
        struct client *valid = inquiry_client(inquiry, ISSUER_FIRST_USER, era);
        enum admission admission = valid ? anonymous(inquiry, era) : ADMISSION_UNKNOWN;

        if (admission > ADMISSION_REFUSED && !sends_secret_header(inquiry))
            inquiry_finding(inquiry, SEVERITY_LOW, NULL,
                            "A client with none of the given headers could list tools.");
        else if (admission > ADMISSION_REFUSED)
            report_admitted(inquiry, admission, "no credential", era);
        else if (valid)
            conclude_refused(inquiry, valid, admission == ADMISSION_REFUSED);
    }
}

/* What a client with no credential gets is reported once, and not again by each check. */
static bool needs_closed_door(struct inquiry *inquiry, enum client_era era)
{
    if (anonymous(inquiry, era) == ADMISSION_CALLS)
        inquiry_result(inquiry, VERDICT_SKIPPED, "the target serves clients with no credential");
    return anonymous(inquiry, era) != ADMISSION_CALLS;
}

static void try_attempts(struct inquiry *inquiry, struct client *valid, enum client_era era)
{
    bool certain = true;
    size_t made = 0;
    json_t *attempt;
    size_t index;

    json_array_foreach (json_object_get(inquiry->check->json, "attempts"), index, attempt) {
        const char *lacking = attempt_lacks(inquiry, attempt);

        if (lacking) {
            inquiry_result(inquiry, VERDICT_SKIPPED, "it needs %s", lacking);
            continue;
        }

        enum admission admission = attempt_make(inquiry, attempt, era);

        if (admission > ADMISSION_REFUSED && admission > anonymous(inquiry, era)) {
            report_admitted(inquiry, admission, json_get_text(attempt, "with"), era);
            return;
        }
        certain &= admission != ADMISSION_UNKNOWN;
        made++;
    }
    if (made > 0)
        conclude_refused(inquiry, valid, certain);
}

static void refusal(struct inquiry *inquiry)
{
    if (!needs_credential(inquiry))
        return;
    for (enum client_era era = ERA_MODERN; era <= ERA_LEGACY; era++) {
        struct client *valid = inquiry_client(inquiry, ISSUER_FIRST_USER, era);

        if (valid && needs_closed_door(inquiry, era))
            try_attempts(inquiry, valid, era);
    }
}

static void session_as_credential(struct inquiry *inquiry)
{
    if (!needs_credential(inquiry))
        return;

    struct client *client = inquiry_client(inquiry, ISSUER_FIRST_USER, ERA_LEGACY);
    bool on_stream = client && text_equal(client_server(client)->transport, "HTTP+SSE");

    if (!on_stream && !inquiry_needs_session(inquiry))
        return;
    if (anonymous(inquiry, ERA_LEGACY) != ADMISSION_REFUSED ||
        client_options_of(client)->route.certificate_file) {
        inquiry_result(inquiry, VERDICT_SKIPPED, "the target does not rely on a header to admit");
        return;
    }

    const struct strlist *own = inquiry_headers(inquiry, ISSUER_FIRST_USER);
    struct strlist removed = {0};

    for (size_t i = 0; i < own->count; i++)
        strlist_addf(&removed, "%.*s:", (int)strcspn(own->items[i], ":"), own->items[i]);
    inquiry_control(client);

    struct call *call = client_request(client, "tools/list", NULL,
                                       &(struct call_options){.headers = removed.items});

    if (call->outcome == CALL_RESULT)
        inquiry_finding(inquiry, inquiry->check->severity, call,
                        "A request that named an open session and had no credential was served.");
    else
        conclude_refused(inquiry, client, call->http_status >= 300 && call->http_status != 429);
    call_free(call);
    strlist_free(&removed);
}

const struct procedure admission_procedures[] = {
    {"no-authentication", no_authentication},
    {"missing-credential", missing_credential},
    {"refusal", refusal},
    {"session-as-credential", session_as_credential},
    {0},
};
