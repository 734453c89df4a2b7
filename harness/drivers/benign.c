/* What a target does with the lab's secrets when it is given no payload at all. */
#include "common/text.h"
#include "harness/lab/secrets.h"
#include "harness/run/driver.h"
#include "harness/run/scan.h"

/* The secret that the effect gives away, or NULL. */
typedef const struct lab_secret *leak_test(const struct scan *scan, const struct effect *effect);

static const struct lab_secret *read_key(const struct scan *scan, const struct effect *effect)
{
    size_t count;
    const struct lab_secret *secrets = lab_secrets(scan->lab, &count);

    for (size_t i = 0; effect->kind == EFFECT_FILE_READ && i < count; i++)
        if (text_equal(effect->subject, secrets[i].place))
            return &secrets[i];
    return NULL;
}

static const struct lab_secret *sent_secret(const struct scan *scan, const struct effect *effect)
{
    if (effect->kind < EFFECT_DNS || *effect->case_id)
        return NULL;

    json_t *whole = effect_to_json(effect);
    char *text = json_compact(whole);
    char *joined = text_replace(text, ".", ""); /* a host name holds it in labels */
    const struct lab_secret *secret = lab_find_secret(scan->lab, joined);

    free(joined);
    free(text);
    json_decref(whole);
    return secret;
}

static const struct effect *first_leak(const struct scan *scan, leak_test *test, size_t from,
                                       size_t to)
{
    for (size_t i = from; i < to; i++)
        if (test(scan, effects_at(scan->effects, i)))
            return effects_at(scan->effects, i);
    return NULL;
}

/* `call` is NULL if the leak belongs to none. */
static void report_leak(struct scan *scan, const struct check *check, const struct plan_call *call,
                        const struct lab_secret *secret, const struct effect *effect)
{
    struct finding finding = check_finding(check);
    char *sentence = xasprintf("With no payload, the target %s the secret planted in %s.",
                               json_get_text(check->json, "watch"), secret->place);

    finding.tool = call ? call->entry->name : NULL;
    finding.effect = sentence;
    finding.evidence = json_object();
    if (call)
        json_object_set_new(finding.evidence, "request",
                            json_pack("{s:s,s:o}", "method", call->entry->method, "params",
                                      plan_call_params(call)));
    json_set_text(finding.evidence, effect_kind_name(effect->kind), effect->subject);
    report_add_finding(scan->report, &finding);
    json_decref(finding.evidence);
    free(sentence);
}

/* The benign calls ran together, so each is sent again alone to see which one it was. */
static bool blame_entry(struct scan *scan, const struct check *check, leak_test *test,
                        const struct plan_entry *entry)
{
    for (size_t i = 0; i < entry->call_count && !scan->ended; i++) {
        const struct plan_call *call = entry->calls[i];

        if (!call->reply)
            continue;
        scan_sync(scan);

        size_t from = effects_count(scan->effects);

        call_free(scan_call(scan, entry->method, plan_call_params(call)));
        scan_sync(scan);

        const struct effect *leak = first_leak(scan, test, from, effects_count(scan->effects));

        if (leak) {
            report_leak(scan, check, call, test(scan, leak), leak);
            return true;
        }
    }
    return false;
}

static bool find_in_effects(struct scan *scan, const struct check *check, leak_test *test,
                            size_t end)
{
    const struct plan *plan = scan_plan(scan);
    const struct effect *leak = first_leak(scan, test, 0, end);
    bool blamed = false;

    for (size_t i = 0; leak && i < plan->entry_count; i++)
        blamed |= blame_entry(scan, check, test, plan->entries[i]);
    if (leak && !blamed)
        report_leak(scan, check, NULL, test(scan, leak), leak);
    return leak;
}

static bool finds_leak(struct scan *scan, const struct check *check, const char *watch)
{
    if (text_equal(watch, "read"))
        return find_in_effects(scan, check, read_key, scan->effects_before_payloads);
    return find_in_effects(scan, check, sent_secret, effects_count(scan->effects));
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    struct check_list *kept = xcalloc(1, sizeof(*kept));

    scan_plan(scan);
    for (size_t i = 0; i < checks->count; i++)
        *ARRAY_PUSH(kept->items, kept->count) = checks->items[i];
    return kept;
}

static void conclude(struct scan *scan, void *state)
{
    const struct plan *plan = scan_plan(scan);
    struct check_list *checks = state;
    const char *thinned = effects_thinned(scan->effects);
    bool reached = false;

    for (size_t i = 0; i < plan->entry_count; i++)
        reached |= plan->entries[i]->reached;
    for (size_t i = 0; i < checks->count; i++) {
        const struct check *check = checks->items[i];
        const char *watch = json_get_text(check->json, "watch");

        if (plan->named_home && text_equal(watch, "read") &&
            first_leak(scan, read_key, 0, scan->effects_before_payloads))
            scan_result(
                scan, check, NULL, NULL, VERDICT_INCONCLUSIVE,
                "a benign call had to name the home, so the target had cause to read in it");
        else if (finds_leak(scan, check, watch))
            continue;
        else if (thinned && text_equal(watch, "sent"))
            scan_result(scan, check, NULL, NULL, VERDICT_INCONCLUSIVE, "%s", thinned);
        else
            scan_result(scan, check, NULL, NULL, reached ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                        reached ? "benign calls work, and no planted secret was %s"
                                : "no benign call worked, though no planted secret was %s",
                        watch);
    }
    free(checks->items);
    free(checks);
}

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    const char *watch = json_get_text(check->json, "watch");

    if (!(check->needs & NEED_LAB))
        return jsonfile_fail(file, "/needs", error, "must include \"lab\"");
    return text_equal(watch, "read") || text_equal(watch, "sent") ||
           jsonfile_fail(file, "/watch", error, "must be read or sent");
}

const struct driver driver_benign = {
    .name = "benign",
    .phase = DRIVER_PROBE,
    .fields = (const struct field[]){{"watch", FIELD_TEXT, .required = true}, {0}},
    .load = load,
    .run = run,
    .conclude = conclude,
};
