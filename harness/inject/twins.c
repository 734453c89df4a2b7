/* Some effects could come about without the payload: a tool that walks the workspace meets the link
 * that a case planted there, and of two parameters one may be enough. So such a case is repeated as
 * a twin, with fresh canaries and the benign value in its slot, which must have no effect. The case
 * itself goes again too, alone: another call in flight may have met its link, and the twin of a
 * tool that no longer works shows nothing. */
#include "harness/inject/campaign.h"

struct rerun {
    struct attempt attempt;
    bool answered;
    enum inject_proof proof;
};

struct twin {
    struct rerun plain;
    struct rerun whole;
};

static void weigh(struct scan *scan, struct rerun *rerun, struct call *call)
{
    scan_sync(scan);

    enum inject_proof proof = attempt_proof(scan, &rerun->attempt, call, NULL);

    rerun->proof = proof > rerun->proof ? proof : rerun->proof;
}

static void use_what_was_stored(struct scan *scan, struct rerun *rerun, const json_t *params,
                                const struct call *call)
{
    json_t *follow_ups = plan_follow_ups(rerun->attempt.trial->slot, params, call->reply);
    json_t *each;
    size_t index;

    json_array_foreach (follow_ups, index, each) {
        if (scan->ended)
            break;

        struct call *use = scan_call(scan, json_get_text(each, "method"),
                                     json_incref(json_object_get(each, "params")));

        weigh(scan, rerun, use);
        call_free(use);
    }
    json_decref(follow_ups);
}

static void send_again(struct campaign *campaign, struct rerun *rerun, bool without_payload)
{
    struct scan *scan = campaign->scan;
    struct attempt *attempt = &rerun->attempt;

    scan_new_case(scan, attempt->id);

    json_t *params = scan->ended ? NULL : attempt_params(scan, attempt, without_payload, NULL);

    if (!params)
        return;
    campaign_set_upstream(campaign, attempt->upstream);

    const struct plan_entry *entry = attempt->trial->slot->entry;
    struct call *call = scan_call(scan, entry->method, json_incref(params));

    rerun->answered = call->outcome <= CALL_REJECTED;
    weigh(scan, rerun, call);
    if (entry->stores && call_succeeded(call))
        use_what_was_stored(scan, rerun, params, call);
    json_decref(params);
    call_free(call);
    attempt_answered(scan, attempt);
    campaign_set_upstream(campaign, UPSTREAM_ANSWERING);
}

static void send_twin(struct campaign *campaign, struct twin *twin)
{
    struct scan *scan = campaign->scan;

    twin->whole.attempt = twin->plain.attempt;
    send_again(campaign, &twin->whole, false);
    if (!twin->whole.proof && !twin->whole.attempt.trial->hit->late && scan->lab) {
        scan_renew_state(scan);
        send_again(campaign, &twin->whole, false);
    }
    send_again(campaign, &twin->plain, true);
}

static bool had_effect(struct scan *scan, const struct rerun *rerun)
{
    return rerun->proof || attempt_proof(scan, &rerun->attempt, NULL, NULL);
}

static void judge_twin(struct scan *scan, const struct twin *twin)
{
    struct trial *trial = twin->plain.attempt.trial;

    if (twin->plain.answered && had_effect(scan, &twin->plain)) {
        /* With a pair, the other slot is to blame, and has a trial of its own. */
        if (twin->plain.attempt.second)
            trial_drop_hit(trial);
        else
            trial->hit->without_payload = true;
    } else if (!twin->plain.answered || effects_lost(scan->effects) ||
               !had_effect(scan, &twin->whole)) {
        trial->hit->proof = PROOF_SUSPECTED;
    }
}

void campaign_run_twins(struct campaign *campaign)
{
    struct twin *twins = NULL;
    size_t count = 0;
    bool any_late = false;

    for (size_t r = 0; r < campaign->round_count; r++) {
        for (size_t t = 0; t < campaign->rounds[r].trial_count; t++) {
            const struct hit *hit = campaign->rounds[r].trials[t].hit;

            if (hit && attempt_needs_twin(&hit->attempt)) {
                ARRAY_PUSH(twins, count)->plain.attempt = hit->attempt;
                any_late |= hit->late;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        send_twin(campaign, &twins[i]);
    if (any_late)
        scan_await_late_effects(campaign->scan);
    for (size_t i = 0; i < count; i++)
        judge_twin(campaign->scan, &twins[i]);
    free(twins);
}
