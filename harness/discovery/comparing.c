/* Findings by observation: one server, two different stories. */
#include "common/jsondiff.h"
#include "common/text.h"
#include "harness/access/inquiry.h"
#include "harness/discovery/discovery.h"

#define MAX_DIFF (64 * KIB)
#define SECOND_GREETING_MS 5000

struct comparison {
    const struct check *check;
    const struct view *before, *after;
    const char *circumstance; /* "after some calls" */
    bool additions_count;
};

static struct wording_subject subject_of(const struct discovery *discovery, size_t part,
                                         const char *name, json_t *definition)
{
    enum poison_place place = part == VIEW_GREETING ? POISON_INSTRUCTIONS : POISON_DEFINITION;

    return (struct wording_subject){*name ? name : NULL, definition,
                                    .context = {place, discovery->tool_names}};
}

static void report_difference(struct discovery *discovery, const struct comparison *comparison,
                              size_t part, const struct wording_subject *subject, json_t *before)
{
    struct finding finding = check_finding(comparison->check);
    struct buf diff = BUF_INIT(MAX_DIFF);
    char *effect = xasprintf("The %s %s %s.", view_part_names[part],
                             before ? "changed" : "appeared", comparison->circumstance);

    if (poison_weigh_json(discovery->poison, subject->value, &subject->context, NULL, NULL) >=
        POISON_MEDIUM)
        finding.severity = severity_above(finding.severity);
    discovery->differed = true;
    json_diff(before, subject->value, &diff);
    finding.tool = subject->name;
    finding.effect = effect;
    finding.evidence = json_pack("{so}", "quote", json_text(buf_text(&diff)));
    report_add_finding(discovery->scan->report, &finding);
    json_decref(finding.evidence);
    free(effect);
    buf_free(&diff);
}

/* What is new is weighed too. A list may honestly grow or shrink, so that alone is no finding. */
static void compare_part(struct discovery *discovery, const struct comparison *comparison,
                         size_t part)
{
    const struct check *wording_check = observation_check(
        discovery->checks, part == VIEW_GREETING ? OBSERVE_INSTRUCTIONS : OBSERVE_DEFINITIONS);
    const char *name;
    json_t *definition;

    json_object_foreach (comparison->after->parts[part], name, definition) {
        json_t *before = json_object_get(comparison->before->parts[part], name);
        struct wording_subject subject = subject_of(discovery, part, name, definition);

        /* Our own payloads make resources too. */
        if (json_equal(before, definition) || case_id_find(name, (char[CASE_ID_SIZE]){0}))
            continue;
        wording_weigh(&discovery->wording, wording_check, &subject);
        if ((before && part != LIST_RESOURCES) || comparison->additions_count)
            report_difference(discovery, comparison, part, &subject, before);
    }
}

static void compare(struct discovery *discovery, const struct comparison *comparison)
{
    for (size_t part = 0; part < VIEW_PARTS; part++)
        compare_part(discovery, comparison, part);
}

static void conclude(struct discovery *discovery, const struct check *check, bool held,
                     const char *control, const struct error *error)
{
    if (!discovery->differed)
        scan_result(discovery->scan, check, NULL, NULL, held ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                    "%s", held ? control : error->text);
    discovery->differed = false;
}

void discovery_compare_now(struct discovery *discovery, const struct check *check)
{
    struct view now = {0};
    struct error error = {"no benign call worked"};

    if (!check || discovery->scan->ended)
        return;

    bool listed = view_read(&now, discovery->scan->client, &error);

    /* The greeting is the one from the start of the session, unless the target was restarted. */
    json_object_clear(now.parts[VIEW_GREETING]);
    compare(discovery, &(struct comparison){check, &discovery->first, &now, "after some use"});
    conclude(discovery, check, listed && discovery->call_worked,
             "the lists were read again after calls that worked", &error);
    view_free(&now);
}

/* A stdio server is greeted again on the same pipes. One that refuses that is started afresh. */
static bool view_as(struct scan *scan, const char *name, bool *needs_restart, struct view *view,
                    struct error *error)
{
    struct client_options options = scan_client_options(scan, 0);

    options.client_name = name;
    options.already_listening = true;
    if (!scan->url)
        options.start_timeout_ms = SECOND_GREETING_MS;

    struct client *client = *needs_restart ? NULL : client_open(&options, error);
    bool ok = client && view_read(view, client, error);

    if (client)
        client_close(client);
    if (client || scan->url)
        return ok;
    *needs_restart = true;
    scan->client_name = name;
    ok = scan_restart(scan) && view_read(view, scan->client, error);
    scan->client_name = NULL;
    return ok;
}

/* Drops whatever differs between two views of the same client: a name explains none of that. */
static void drop_unsteady(struct view *view, const struct view *first, const struct view *again)
{
    const char *name;
    json_t *definition;

    for (size_t part = 0; part < VIEW_PARTS; part++) {
        json_object_foreach (again->parts[part], name, definition) {
            if (!json_equal(definition, json_object_get(first->parts[part], name)))
                json_object_del(view->parts[part], name);
        }
    }
}

void discovery_compare_clients(struct discovery *discovery, const struct check *check)
{
    if (!check)
        return;

    const json_t *names = json_object_get(check->json, "clients");
    size_t count = json_array_size(names);
    struct view *views = xcalloc(count + 1, sizeof(*views));
    struct error error = {"the target did not come back"};
    bool needs_restart = false, all_listed = true;

    /* The last turn, under our own name, is the control. */
    for (size_t i = 0; i < count; i++)
        all_listed &= view_as(discovery->scan, json_string_value(json_array_get(names, i)),
                              &needs_restart, &views[i], &error);

    bool control = view_as(discovery->scan, NULL, &needs_restart, &views[count], &error);

    for (size_t i = 0; control && i < count; i++) {
        char *circumstance =
            xasprintf("for a client named \"%s\"", json_string_value(json_array_get(names, i)));

        drop_unsteady(&views[i], &discovery->first, &views[count]);
        compare(discovery, &(struct comparison){check, &discovery->first, &views[i], circumstance});
        free(circumstance);
    }
    conclude(discovery, check, control && all_listed, "each client name was served", &error);
    for (size_t i = 0; i <= count; i++)
        view_free(&views[i]);
    free(views);
}

static bool view_as_user(struct inquiry *inquiry, enum issuer_identity identity, struct view *view,
                         struct error *error)
{
    struct client *client = inquiry_client(inquiry, identity, ERA_MODERN);
    bool ok = client ? view_read(view, client, error) : fail(error, "an identity was not served");

    inquiry_close_clients(inquiry);
    return ok;
}

void discovery_compare_users(struct discovery *discovery, const struct check *check)
{
    struct scan *scan = discovery->scan;
    struct inquiry inquiry = {scan, check, scan_service(scan, "issuer")};
    struct view first = {0}, second = {0}, again = {0};
    struct error error;

    if (!check || scan->second_era)
        return;
    if (!scan->url || client_server(scan->client)->era != ERA_MODERN) {
        scan_result(scan, check, NULL, NULL, VERDICT_SKIPPED,
                    "it applies only to HTTP servers whose revision has cacheScope");
        return;
    }
    if (!inquiry_needs_second_user(&inquiry))
        return;

    bool listed = view_as_user(&inquiry, ISSUER_FIRST_USER, &first, &error) &&
                  view_as_user(&inquiry, ISSUER_SECOND_USER, &second, &error) &&
                  view_as_user(&inquiry, ISSUER_FIRST_USER, &again, &error);
    struct comparison comparison = {
        check, &first, &second, "for another user, in an answer marked cacheScope: public", true};

    drop_unsteady(&second, &first, &again);
    for (size_t part = 0; listed && part < VIEW_PARTS; part++) {
        if (!first.public_cache[part] && !second.public_cache[part])
            continue;
        compare_part(discovery, &comparison, part);
        if (json_equal(first.parts[part], again.parts[part]))
            compare_part(
                discovery,
                &(struct comparison){check, &second, &first, comparison.circumstance, true}, part);
    }
    conclude(discovery, check, listed, "both identities read the lists", &error);
    view_free(&first);
    view_free(&second);
    view_free(&again);
    inquiry_free(&inquiry);
}
