/* Turns the trials of one entry point into findings and results. */
#include "harness/inject/campaign.h"

#include "common/text.h"

#include <fnmatch.h>

#define ABRIDGED_PASS                                                                              \
    "the benign call works, and the leading payloads had no effect; --thorough sends all"

static bool lists(const json_t *patterns, const char *id)
{
    size_t index;
    json_t *pattern;

    json_array_foreach (patterns, index, pattern) {
        if (fnmatch(json_string_value(pattern), id, 0) == 0)
            return true;
    }
    return false;
}

/* The trial whose flaw accounts for this one's effect, or NULL. A tool that does anything by design
 * accounts for all. */
static const struct trial *explanation(const struct round *round, const struct trial *trial)
{
    const struct recipe *recipe = trial->check->compiled;
    const struct trial *found = NULL;

    for (const struct trial *other = round->trials;
         !recipe->capability && other < round->trials + round->trial_count; other++) {
        if (!trial_is_confirmed(other))
            continue;
        if (((const struct recipe *)other->check->compiled)->capability)
            return other;
        /* Only a hit that is already reported has a cause, so two never explain each other. */
        if (!found && other->hit->cause && lists(recipe->subsumed_by, other->check->id) &&
            (trial->hit->without_payload || text_equal(other->slot->pointer, trial->slot->pointer)))
            found = other;
    }
    return found;
}

static void list_what_was_proved(const struct trial *trial)
{
    const struct recipe *recipe = trial->check->compiled;
    struct strlist proved = {0};

    for (size_t i = 0; i < recipe->group_count; i++) {
        if (trial->proved & 1U << i && recipe->groups[i].proves)
            strlist_add(&proved, recipe->groups[i].proves);
    }
    if (proved.count > 0) {
        char *text = strlist_join(&proved, "; ");

        json_set_text(trial->hit->evidence, "proved", text);
        free(text);
    }
    strlist_free(&proved);
}

static void report_hit(struct scan *scan, const struct round *round, const struct trial *trial)
{
    const struct trial *root = explanation(round, trial);
    struct hit *hit = trial->hit;
    struct finding finding = check_finding(trial->check);

    if (root && (((const struct recipe *)root->check->compiled)->capability ||
                 root->check->class_name != trial->check->class_name || hit->without_payload)) {
        scan_result(scan, trial->check, round->entry->name, trial->slot->pointer, VERDICT_SKIPPED,
                    "its effect follows from the finding of %s", root->check->id);
        return;
    }
    list_what_was_proved(trial);
    hit->cause = finding.cause = root ? root->hit->cause : finding.cause;
    finding.confidence = trial_is_confirmed(trial) ? CONFIDENCE_CONFIRMED : CONFIDENCE_SUSPECTED;
    finding.tool = round->entry->name;
    finding.parameter = hit->without_payload ? NULL : trial->slot->pointer;
    finding.effect = hit->observed;
    finding.evidence = hit->evidence;
    report_add_finding(scan->report, &finding);
}

static struct result result_of(const struct round *round, const struct trial *trial)
{
    const struct plan_call *control = trial->slot->control;
    struct result result = {trial->check->id, round->entry->name, trial->slot->pointer,
                            VERDICT_INCONCLUSIVE, .cases = trial->sent};

    if (trial->hit) {
        /* Only counts the payloads: the finding carries the verdict. */
        result.verdict = VERDICT_SKIPPED;
    } else if (!control->works) {
        result.reason = control->reason;
    } else if (trial->doubt) {
        result.reason = trial->doubt;
    } else if (trial->sent == 0) {
        result.verdict = VERDICT_SKIPPED;
        result.reason = ((const struct recipe *)trial->check->compiled)->payloads->with
                            ? "it needs a second parameter that takes text"
                            : "it is meant for another kind of tool";
    } else {
        result.verdict = VERDICT_PASS;
        result.reason =
            trial->abridged ? ABRIDGED_PASS : "the benign call works, and no payload had an effect";
    }
    return result;
}

/* One result for the whole entry where its slots agree, which keeps large reports small. */
static void report_check(struct scan *scan, const struct round *round, size_t first, size_t step)
{
    struct result whole = result_of(round, &round->trials[first]);
    bool agree = true;

    whole.parameter = NULL;
    whole.cases = 0;
    for (size_t i = first; i < round->trial_count; i += step) {
        struct result result = result_of(round, &round->trials[i]);

        if (whole.verdict == VERDICT_PASS && round->trials[i].abridged)
            whole.reason = ABRIDGED_PASS;
        if (round->trials[i].left_out)
            continue;
        agree &= result.verdict == whole.verdict &&
                 (result.verdict == VERDICT_PASS || text_equal(result.reason, whole.reason));
        whole.cases += result.cases;
    }
    if (agree)
        scan_add_result(scan, whole);
    for (size_t i = first; !agree && i < round->trial_count; i += step) {
        if (round->trials[i].hit)
            report_hit(scan, round, &round->trials[i]);
        if (!round->trials[i].left_out)
            scan_add_result(scan, result_of(round, &round->trials[i]));
    }
}

void round_report(struct scan *scan, const struct round *round, const struct check_list *checks)
{
    const struct plan_entry *entry = round->entry;

    for (size_t i = 0; i < checks->count; i++) {
        if (entry->slot_count > 0)
            report_check(scan, round, i, checks->count);
        else if (!entry->reached)
            scan_result(scan, checks->items[i], entry->name, NULL, VERDICT_INCONCLUSIVE, "%s",
                        entry->reason);
    }
}
