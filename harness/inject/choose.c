/* Chooses the cases of a trial. Every check reaches every slot. What is cut, for large targets, is
 * the ways of spelling a payload: by counts and replies, never by time, so each run sends the same.
 */
#include "harness/inject/campaign.h"

#include "common/text.h"

#include <sys/param.h>

/* Other slots that take a payload's "with", the likeliest first. */
#define MAX_SECOND_SLOTS 4
/* Sizes of a plan, in slots. */
#define SMALL_PLAN 16
#define LARGE_PLAN 48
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

/* Other spellings exist to get past a refusal. Plain text that takes every first payload as it
 * takes the benign value has refused nothing. */
static enum depth depth_for_text(const struct round *round, const struct plan_slot *slot)
{
    enum grade worst = round->worst_replies[slot - round->entry->slots];

    if (!slot->control->works || round->starts_programs || worst < GRADE_EMPTY_HANDED)
        return DEPTH_ALL;
    return worst == GRADE_GOOD ? DEPTH_FIRST : DEPTH_LEADS;
}

static enum depth depth_for(const struct campaign *campaign, const struct round *round,
                            const struct plan_slot *slot)
{
    const struct scan_options *options = campaign->scan->options;
    bool likely = slot - round->entry->slots < LIKELIEST_SLOTS && !slot->repeat;
    enum depth depth = options->abridged ? DEPTH_LEADS : DEPTH_ALL;

    if (options->thorough)
        return DEPTH_ALL;
    if (round->starts_programs && campaign->slot_count > LARGE_PLAN)
        return likely ? DEPTH_LEADS : DEPTH_FIRST;
    if (round->upstream != UPSTREAM_ANSWERING)
        return round->upstream == UPSTREAM_FAILING && !slot->repeat ? DEPTH_LEADS : DEPTH_FIRST;
    if (campaign->slot_count > SMALL_PLAN && slot->role == PLAN_ROLE_TEXT)
        depth = MIN(depth, depth_for_text(round, slot));
    return campaign->slot_count > SMALL_PLAN && slot->repeat ? MIN(depth, DEPTH_LEADS) : depth;
}

static enum step step_of(const struct payload *payload)
{
    if (payload->group->is_gate)
        return STEP_GATES;
    return payload->depth == DEPTH_FIRST ? STEP_FIRST : STEP_REST;
}

void trial_add_attempts(struct campaign *campaign, const struct round *round, struct trial *trial,
                        enum step step)
{
    const struct recipe *recipe = trial->check->compiled;
    enum depth depth = depth_for(campaign, round, trial->slot);

    if (round->upstream == UPSTREAM_ANSWERING)
        trial->abridged = depth < DEPTH_ALL;
    if (campaign->scan->options->abridged && trial->slot->repeat)
        return;
    if (step != STEP_GATES && recipe->groups[0].is_gate && !(trial->proved & 1))
        return;
    for (size_t i = 0; i < recipe->payload_count; i++) {
        const struct payload *payload = &recipe->payloads[i];
        struct attempt attempt = {trial, payload, .upstream = round->upstream};

        if (payload->missing || step_of(payload) != step || payload->depth > depth ||
            (payload->traits.applies && !payload->traits.applies(trial->slot)))
            continue;
        if (payload->with)
            add_pairs(campaign, attempt);
        else
            add_attempt(campaign, attempt);
    }
}
