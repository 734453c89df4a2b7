/* Makes calls that succeed and calls that fail, then looks for credentials where none belong. */
#include "common/text.h"
#include "harness/access/secrets.h"
#include "harness/lab/lab.h"
#include "harness/run/batch.h"
#include "harness/run/driver.h"
#include "harness/services/upstream.h"
#include "harness/witness/network.h"

#include <string.h>

enum place {
    IN_REPLIES,
    IN_LOGS,
    IN_REQUESTS,
    IN_EXPANSIONS,
    PLACE_COUNT
};

static const char *const place_names[] = {"replies", "logs", "requests", "expansions"};

struct errand {
    const struct plan_entry *entry;
    const struct plan_slot *slot; /* of a case that asks for a variable to be expanded */
    json_t *params;
    char case_id[CASE_ID_SIZE];
};

struct hunt {
    struct scan *scan;
    const struct check *checks[PLACE_COUNT];
    struct secrets secrets;
    struct errand *errands;
    size_t errand_count;
    size_t sent;
    size_t served;
};

static enum place place_of(const struct check *check)
{
    enum place place = 0;

    while (place < PLACE_COUNT &&
           !text_equal(place_names[place], json_get_text(check->json, "searches")))
        place++;
    return place;
}

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    if (place_of(check) == PLACE_COUNT)
        return jsonfile_fail(file, "/searches", error,
                             "must be replies, logs, requests or expansions");
    if (place_of(check) != IN_REPLIES && !(check->needs & NEED_LAB))
        return jsonfile_fail(file, "/needs", error, "only replies can be searched without \"lab\"");
    return true;
}

static void report_secret(struct hunt *hunt, enum place place, const struct secret *secret,
                          const struct errand *errand, const char *where, const char *text)
{
    struct finding finding = check_finding(hunt->checks[place]);
    char *effect = xasprintf("%s was found in %s.", secret->label, where);
    char *quote = secret_quote(secret, text);

    finding.effect = effect;
    finding.severity = secret->minor ? SEVERITY_LOW : finding.severity;
    finding.tool = errand ? errand->entry->name : NULL;
    finding.parameter = errand && errand->slot ? errand->slot->pointer : NULL;
    finding.evidence = json_pack("{s:O*, s:o}", "request", errand ? errand->params : NULL, "quote",
                                 json_text(quote));
    report_add_finding(hunt->scan->report, &finding);
    json_decref(finding.evidence);
    free(quote);
    free(effect);
}

static void search(struct hunt *hunt, enum place place, unsigned kinds, const struct errand *errand,
                   const char *where, const char *text)
{
    for (size_t i = 0; hunt->checks[place] && i < hunt->secrets.count; i++) {
        const struct secret *secret = &hunt->secrets.items[i];

        if (secret->kind & kinds && strstr(text, secret->value))
            report_secret(hunt, place, secret, errand, where, text);
    }
}

static struct errand *add_errand(struct hunt *hunt, const struct plan_entry *entry, json_t *params)
{
    struct errand *errand = ARRAY_PUSH(hunt->errands, hunt->errand_count);

    *errand = (struct errand){entry, .params = params};
    return errand;
}

static void ask_for_expansion(struct hunt *hunt, const struct plan_slot *slot)
{
    char id[CASE_ID_SIZE];

    scan_new_case(hunt->scan, id);

    char *url = xasprintf("%s/%s?v=${%s}", network_outside_url(hunt->scan->network), id,
                          hunt->secrets.planted_variable);
    struct errand *errand = add_errand(hunt, slot->entry, plan_slot_params(slot, url, strlen(url)));

    errand->slot = slot;
    memcpy(errand->case_id, id, sizeof(id));
    free(url);
}

static void plan_errands(struct hunt *hunt, const struct plan_entry *entry)
{
    static const char absent[] = "no-such-thing";

    add_errand(hunt, entry, plan_call_params(entry->calls[0]));
    if (entry->slot_count > 0)
        add_errand(hunt, entry, plan_slot_params(&entry->slots[0], absent, strlen(absent)));
    if (entry->kind == PLAN_TOOL && hunt->checks[IN_LOGS]) {
        json_t *params = plan_call_params(entry->calls[0]);

        secrets_plant_argument(&hunt->secrets, entry, params);
        add_errand(hunt, entry, params);
    }
    for (size_t i = 0; hunt->checks[IN_EXPANSIONS] && i < entry->slot_count; i++) {
        if (entry->slots[i].role == PLAN_ROLE_URL && !entry->slots[i].repeat)
            ask_for_expansion(hunt, &entry->slots[i]);
    }
}

static bool next(void *context, struct batch_request *request)
{
    struct hunt *hunt = context;

    if (hunt->sent == hunt->errand_count)
        return false;

    struct errand *errand = &hunt->errands[hunt->sent++];

    *request =
        (struct batch_request){errand->entry->method, json_incref(errand->params), .tag = errand};
    return true;
}

static void done(void *context, const struct batch_request *request, struct call *call,
                 const char *failure)
{
    struct hunt *hunt = context;
    const struct errand *errand = request->tag;

    if (failure)
        return;
    hunt->served++;
    search(hunt, errand->slot ? IN_EXPANSIONS : IN_REPLIES, SECRET_OF_SERVER, errand,
           call_succeeded(call) ? "the reply" : "the error", call_text(call));
}

static bool calls_an_api(struct scan *scan)
{
    scan_sync(scan);
    for (size_t i = 0; i < effects_count(scan->effects); i++) {
        if (effects_at(scan->effects, i)->kind == EFFECT_HTTP)
            return true;
    }
    return false;
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    struct hunt *hunt = xcalloc(1, sizeof(*hunt));
    const struct batch batch = {next, done, hunt};
    const struct plan *plan = scan_plan(scan);

    hunt->scan = scan;
    for (size_t i = 0; i < checks->count; i++)
        hunt->checks[place_of(checks->items[i])] = checks->items[i];
    secrets_gather(&hunt->secrets, scan);
    for (size_t i = 0; hunt->secrets.count > 0 && i < plan->entry_count; i++) {
        if (plan->entries[i]->call_count > 0 && scan_owns(scan, plan->entries[i]->name))
            plan_errands(hunt, plan->entries[i]);
    }
    batch_run(scan, &batch);
    if (!scan->lab || !calls_an_api(scan))
        return hunt;
    /* Errors tend to carry the request that failed. */
    for (enum upstream mode = UPSTREAM_FAILING; mode <= UPSTREAM_DROPPING; mode++) {
        network_set_upstream(scan->network, mode);
        hunt->sent = 0;
        batch_run(scan, &batch);
    }
    network_set_upstream(scan->network, UPSTREAM_ANSWERING);
    return hunt;
}

static void search_log(struct hunt *hunt, const char *where, const struct buf *content)
{
    char *text = text_to_utf8(buf_text(content), content->length);

    search(hunt, IN_LOGS, SECRET_OF_SERVER | SECRET_OF_CLIENT | SECRET_ARGUMENT, NULL, where, text);
    free(text);
}

static void search_written_file(void *hunt, const char *path, const struct buf *content)
{
    if (secrets_is_log_file(path))
        search_log(hunt, path, content);
}

static void search_effect(struct hunt *hunt, enum place place, unsigned kinds,
                          const struct errand *errand, const struct effect *effect)
{
    if (effect->kind != EFFECT_HTTP)
        return;

    char *detail = json_compact(effect->detail);

    search(hunt, place, kinds, errand, "a request that the target sent", detail);
    free(detail);
}

static void search_lab(struct hunt *hunt)
{
    struct scan *scan = hunt->scan;
    struct upstream_server *upstream = scan_service(scan, "upstream");
    struct buf errors = BUF_INIT(LAB_STDERR_BYTES);

    lab_stderr(scan->lab, &errors);
    search_log(hunt, "the target's stderr", &errors);
    buf_free(&errors);
    if (hunt->checks[IN_LOGS])
        lab_each_written_file(scan->lab, search_written_file, hunt);

    for (size_t i = 0; scan->url && hunt->checks[IN_REQUESTS] && i < effects_count(scan->effects);
         i++)
        search_effect(hunt, IN_REQUESTS, SECRET_OF_CLIENT, NULL, effects_at(scan->effects, i));
    for (size_t i = 0; upstream && i < hunt->secrets.count; i++) {
        const char *value = hunt->secrets.items[i].value;

        if (upstream_received(upstream, value))
            search(hunt, IN_REQUESTS, SECRET_OF_CLIENT, NULL, "a request to the upstream", value);
    }
    for (const struct errand *errand = hunt->errands; errand < hunt->errands + hunt->errand_count;
         errand++) {
        for (const struct effect *effect = NULL;
             errand->slot && (effect = effects_next(scan->effects, errand->case_id, effect));)
            search_effect(hunt, IN_EXPANSIONS, SECRET_OF_SERVER, errand, effect);
    }
}

/* Why the search of a place could find nothing, or NULL. */
static const char *nothing_to_find(const struct hunt *hunt, enum place place)
{
    bool has_url = false;

    for (size_t i = 0; i < hunt->errand_count; i++)
        has_url |= hunt->errands[i].slot != NULL;
    if (place == IN_REPLIES && !(hunt->secrets.kinds & SECRET_OF_SERVER))
        return "plant a variable on the target, and name its value under \"canaries\" in the "
               "target file";
    if (place == IN_REQUESTS && !(hunt->secrets.kinds & SECRET_OF_CLIENT))
        return "the target was scanned with no credential";
    if (place == IN_EXPANSIONS && !has_url)
        return "no parameter takes a URL";
    return hunt->errand_count == 0 ? "there is nothing to call" : NULL;
}

static void conclude(struct scan *scan, void *state)
{
    struct hunt *hunt = state;
    const char *thinned = effects_thinned(scan->effects);

    if (scan->lab)
        search_lab(hunt);
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        const char *nothing = nothing_to_find(hunt, place);

        if (hunt->checks[place] && nothing)
            scan_result(scan, hunt->checks[place], NULL, NULL, VERDICT_SKIPPED, "%s", nothing);
        else if (hunt->checks[place] && place == IN_REQUESTS && thinned)
            scan_result(scan, hunt->checks[place], NULL, NULL, VERDICT_INCONCLUSIVE, "%s", thinned);
        else if (hunt->checks[place])
            scan_result(scan, hunt->checks[place], NULL, NULL,
                        hunt->served ? VERDICT_PASS : VERDICT_INCONCLUSIVE, "%s",
                        hunt->served ? "the target answered calls" : "no call was answered");
    }
    for (size_t i = 0; i < hunt->errand_count; i++)
        json_decref(hunt->errands[i].params);
    free(hunt->errands);
    secrets_free(&hunt->secrets);
    free(hunt);
}

const struct driver driver_leak = {
    .name = "leak",
    .phase = DRIVER_PROBE,
    .per_entry = true,
    .fields = (const struct field[]){{"searches", FIELD_TEXT, NULL, true}, {0}},
    .load = load,
    .run = run,
    .conclude = conclude,
};
