/* Chooses the cases of a trial. Every check reaches every slot. What is cut, for large targets, is
 * the ways of spelling a payload: by counts and replies. Only pace.c cuts by time. */
#include "harness/inject/campaign.h"

#include "common/text.h"

#include <sys/param.h>

/* Other slots that take a payload's "with", the likeliest first. */
#define MAX_SECOND_SLOTS 4
#define LIKELIEST_SLOTS 2

static void add_attempt(struct campaign *campaign, struct attempt attempt)
{
    scan_new_case(campaign->scan, attempt.id);
    *ARRAY_PUSH(campaign->attempts, campaign->attempt_count) = attempt;
}

static void add_pairs(struct campaign *campaign, struct attempt attempt)
{
    const struct plan_slot *slot = attempt.trial->slot;
    const struct plan_entry *entry = slot->entry;
    size_t added = 0;

    for (size_t i = 0; i < entry->slot_count && added < MAX_SECOND_SLOTS; i++) {
        const struct plan_slot *other = &entry->slots[i];

        if (other->repeat || other->is_key || other->encoded || other->off_schema ||
            text_equal(other->pointer, slot->pointer))
            continue;
        attempt.second = other;
        add_attempt(campaign, attempt);
        added++;
    }
}

bool attempt_is_scout(const struct campaign *campaign, const struct attempt *attempt)
{
    const struct recipe *recipe = attempt->trial->check->compiled;

    return scan_sifts(campaign->scan) && !recipe->after_scouts &&
           attempt->payload->depth == DEPTH_FIRST;
}

/* Other spellings exist to get past a refusal. Plain text that takes every first payload as it
 * takes the benign value has refused nothing. */
static enum depth depth_for_text(const struct round *round, const struct plan_slot *slot)
{
    const struct habits *habits = habits_of(round, slot);

    if (round->starts_programs)
        return DEPTH_ALL;
    if (!slot->control->works)
        return habits->heard ? DEPTH_ALL : DEPTH_FIRST;
    if (habits->worst_reply < GRADE_EMPTY_HANDED)
        return DEPTH_ALL;
    return habits->worst_reply == GRADE_GOOD ? DEPTH_FIRST : DEPTH_LEADS;
}

static enum depth depth_for(const struct campaign *campaign, const struct round *round,
                            const struct trial *trial)
{
    const struct scan_options *options = campaign->scan->options;
    const struct recipe *recipe = trial->check->compiled;
    const struct plan_slot *slot = trial->slot;
    size_t plan_slots = round->entry->plan->slot_count;
    bool likely = slot - round->entry->slots < LIKELIEST_SLOTS && !slot->repeat;
    enum depth depth = options->abridged ? DEPTH_LEADS : DEPTH_ALL;

    if (options->thorough)
        return DEPTH_ALL;
    if (habits_of(round, slot)->alike || (round->runs_anything && !recipe->capability))
        return DEPTH_FIRST;
    if (round->starts_programs && plan_slots > SCAN_LARGE_PLAN)
        return likely ? DEPTH_LEADS : DEPTH_FIRST;
    if (round->upstream != UPSTREAM_ANSWERING)
        return round->upstream == UPSTREAM_FAILING && !slot->repeat && !round->ignores_upstream
                   ? DEPTH_LEADS
                   : DEPTH_FIRST;
    if (plan_slots > SCAN_SMALL_PLAN && slot->role == PLAN_ROLE_TEXT)
        depth = MIN(depth, depth_for_text(round, slot));
    return plan_slots > SCAN_SMALL_PLAN && slot->repeat ? MIN(depth, DEPTH_LEADS) : depth;
}

static bool waits_for_scouts(const struct campaign *campaign, const struct trial *trial)
{
    const struct recipe *recipe = trial->check->compiled;

    return recipe->after_scouts && trial->slot->repeat && scan_sifts(campaign->scan);
}

static bool is_left_out(const struct campaign *campaign, const struct round *round,
                        const struct trial *trial)
{
    bool alike = habits_of(round, trial->slot)->alike;

    if (campaign->scan->options->abridged && trial->slot->repeat)
        return true;
    if (round->upstream == UPSTREAM_ANSWERING)
        return waits_for_scouts(campaign, trial) && (alike || round->runs_anything);
    return alike || (round->ignores_upstream && trial->slot->repeat);
}

static enum step step_of(const struct campaign *campaign, const struct trial *trial,
                         const struct payload *payload)
{
    const struct recipe *recipe = trial->check->compiled;

    if (recipe->groups[0].is_gate)
        return payload->group->is_gate ? STEP_FIRST : STEP_REST;
    return payload->depth == DEPTH_FIRST && !waits_for_scouts(campaign, trial) ? STEP_FIRST
                                                                               : STEP_REST;
}

void trial_add_attempts(struct campaign *campaign, const struct round *round, struct trial *trial,
                        enum step step)
{
    const struct recipe *recipe = trial->check->compiled;
    enum depth depth = depth_for(campaign, round, trial);
    bool left_out = is_left_out(campaign, round, trial);

    if (round->upstream == UPSTREAM_ANSWERING) {
        trial->abridged = depth < DEPTH_ALL;
        trial->left_out = left_out;
    }
    trial->abridged |= round->ignores_upstream;
    if (left_out || (step != STEP_FIRST && recipe->groups[0].is_gate && !(trial->proved & 1)))
        return;
    for (size_t i = 0; i < recipe->payload_count; i++) {
        const struct payload *payload = &recipe->payloads[i];
        struct attempt attempt = {trial, payload, .upstream = round->upstream};

        if (payload->missing || step_of(campaign, trial, payload) != step ||
            payload->depth > depth ||
            (payload->traits.applies && !payload->traits.applies(trial->slot)))
            continue;
        if (payload->with)
            add_pairs(campaign, attempt);
        else
            add_attempt(campaign, attempt);
    }
}
