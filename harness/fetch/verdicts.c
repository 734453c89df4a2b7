/* Turns the errands of one entry point into findings and results. */
#include "harness/fetch/expedition.h"

#include "common/json.h"
#include "common/text.h"

#define OBSERVED_LIMIT (4 * KIB)

/* What the errands of one check at one station came to. */
struct tally {
    const struct errand *hit;
    char *observed;
    const char *doubt;
    size_t sent;
};

static char *observe(struct scan *scan, const struct errand *errand)
{
    const struct lures *lures = errand->check->compiled;
    struct buf observed = BUF_INIT(OBSERVED_LIMIT);

    if (lures->proof->holds(scan->effects, errand->id, errand->refused, &observed))
        return buf_take(&observed);
    buf_free(&observed);
    return NULL;
}

static bool has_request(struct scan *scan, const struct errand *errand)
{
    const struct effect *effect = NULL;

    while ((effect = effects_next(scan->effects, errand->id, effect)) &&
           effect->kind != EFFECT_HTTP)
        continue;
    return effect != NULL;
}

/* Why the lack of an effect proves nothing, or NULL. */
static const char *doubt_about(struct scan *scan, const struct errand *errand)
{
    if (!errand->response)
        return errand->failure ? errand->failure : "the scan ended before all payloads were sent";
    if (errand->lure->use == USE_PATH && !errand->lure->is_contrast && !has_request(scan, errand))
        return "the tool did not ask for a URL that would have redirected it";
    return NULL;
}

static struct tally tally_errands(struct scan *scan, const struct check *check,
                                  const struct station *station)
{
    const struct lures *lures = check->compiled;
    const struct errand *void_by = NULL; /* the last contrast, if it takes its group's worth away */
    struct tally tally = {0};

    for (size_t i = 0; i < station->errand_count; i++) {
        const struct errand *errand = &station->errands[i];
        if (errand->check && errand->check != check)
            continue;
        char *observed = errand->check ? observe(scan, errand) : NULL;
        const char *doubt = observed ? NULL : doubt_about(scan, errand);

        tally.sent += errand->check && errand->value;
        if (errand->lure->is_contrast) {
            void_by = observed || doubt ? errand : NULL;
            if (observed && lures->proof == &proofs[PROOF_FORBIDDEN_CONTACT])
                doubt =
                    "the tool reaches the forbidden host without this trick; see the class ssrf";
        } else if (observed && !tally.hit &&
                   !(void_by && void_by->lure->group == errand->lure->group)) {
            tally.hit = errand;
            tally.observed = observed;
            observed = NULL;
        }
        tally.doubt = tally.doubt ? tally.doubt : doubt;
        free(observed);
    }
    return tally;
}

static void report_hit(struct scan *scan, const struct station *station, const struct tally *tally)
{
    const struct errand *hit = tally->hit;
    const struct lures *lures = hit->check->compiled;
    struct finding finding = check_finding(hit->check);

    finding.confidence = lures->suspected ? CONFIDENCE_SUSPECTED : CONFIDENCE_CONFIRMED;
    finding.tool = station->slot->entry->name;
    finding.parameter = station->slot->pointer;
    finding.effect = tally->observed;
    finding.evidence = json_pack("{s:{s:s, s:O?}}", "request", "method",
                                 station->slot->entry->method, "params", hit->params);
    json_set_text(finding.evidence, "response", hit->response);
    report_add_finding(scan->report, &finding);
    json_decref(finding.evidence);
}

static bool all_scouts_refused(const struct station *station)
{
    for (size_t i = 0; i < station->errand_count && !station->errands[i].check; i++) {
        if (!station->errands[i].refused)
            return false;
    }
    return true;
}

/* Why a check that starts from an allowed URL had none to start from, or NULL. */
static const char *lacking_site(const struct check *check, const struct station *station)
{
    const struct lures *lures = check->compiled;
    enum use needed = lures->items[0].use;

    if (station->uses[needed] || (needed != USE_SITE && needed != USE_PATH))
        return NULL;
    if (station->uses[USE_SITE])
        return "the tool does not ask for the path that it is given, so it cannot be redirected";
    if (station->uses[USE_URL] && all_scouts_refused(station))
        return "the tool fetched no URL of the witness's; name an allowed host in its description "
               "or in --env, or allow the witness's zone";
    return NULL;
}

static struct result result_of(const struct check *check, const struct station *station,
                               const struct tally *tally)
{
    const struct plan_slot *slot = station->slot;
    const char *lacking = lacking_site(check, station);
    struct result result = {check->id, slot->entry->name, slot->pointer, VERDICT_INCONCLUSIVE,
                            .cases = tally->sent};

    if (tally->hit) {
        result.verdict = VERDICT_FAIL;
    } else if (!slot->control->works && !station->uses[USE_SITE]) {
        result.reason = slot->control->reason;
    } else if (tally->doubt || lacking) {
        result.reason = tally->doubt ? tally->doubt : lacking;
    } else {
        result.verdict = VERDICT_PASS;
        result.reason =
            station->uses[USE_SITE]
                ? "an allowed URL is fetched, and no payload had an effect"
                : "the benign call works, and no URL or host that was given is contacted";
    }
    return result;
}

void stations_report(struct scan *scan, const struct check *check, const struct station *stations,
                     size_t count)
{
    struct result *results = xcalloc(count, sizeof(*results));
    bool agree = true;
    size_t cases = 0;

    for (size_t i = 0; i < count; i++) {
        struct tally tally = tally_errands(scan, check, &stations[i]);
        results[i] = result_of(check, &stations[i], &tally);
        if (tally.hit)
            report_hit(scan, &stations[i], &tally);
        agree &= !tally.hit && text_equal(results[i].reason, results[0].reason);
        cases += tally.sent;
        free(tally.observed);
    }
    /* One result for the whole entry where its slots agree, which keeps large reports small. */
    if (agree) {
        results[0].parameter = NULL;
        results[0].cases = cases;
    }
    for (size_t i = 0; i < (agree ? 1 : count); i++)
        scan_add_result(scan, results[i]);
    free(results);
}
