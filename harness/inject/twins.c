/* Some effects could come about without the payload: a tool that walks the workspace meets the link
 * that a case planted there, and of two parameters one may be enough. So such a case is repeated as
 * a twin, with fresh canaries and the benign value in its slot, which must have no effect. */
#include "harness/inject/campaign.h"

struct twin {
    struct attempt attempt;
    bool answered;
    enum inject_proof proof;
};

static void send_twin(struct campaign *campaign, struct twin *twin)
{
    struct scan *scan = campaign->scan;
    struct attempt *attempt = &twin->attempt;

    scan_new_case(scan, attempt->id);

    json_t *params = scan->ended ? NULL : attempt_params(scan, attempt, true, NULL);

    if (!params)
        return;
    campaign_set_upstream(campaign, attempt->upstream);

    struct call *call = scan_call(scan, attempt->trial->slot->entry->method, params);

    scan_sync(scan);
    twin->answered = call->outcome <= CALL_REJECTED;
    twin->proof = attempt_proof(scan, attempt, call, NULL);
    call_free(call);
    attempt_answered(scan, attempt);
    campaign_set_upstream(campaign, UPSTREAM_ANSWERING);
}

static void judge_twin(struct scan *scan, const struct twin *twin)
{
    struct trial *trial = twin->attempt.trial;

    if (!twin->answered) {
        trial->hit->proof = PROOF_SUSPECTED;
    } else if (twin->proof || attempt_proof(scan, &twin->attempt, NULL, NULL)) {
        /* With a pair, the other slot is to blame, and has a trial of its own. */
        if (twin->attempt.second)
            trial_drop_hit(trial);
        else
            trial->hit->without_payload = true;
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
                ARRAY_PUSH(twins, count)->attempt = hit->attempt;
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
