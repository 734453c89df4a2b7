/* Sends every check's payloads into the slots of one entry point. */
#include "harness/inject/campaign.h"

#include "common/clock.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/run/batch.h"
#include "harness/run/pace.h"

/* A crash or a hang costs a restart, so after this many the remaining payloads are left out. */
#define MAX_LOST_PER_TRIAL 2
#define MAX_LOST_PER_ENTRY 24
/* Canaries go once they are older than the wait for late effects, or this many cases old. */
#define MAX_LIVE_CASES 16384

struct stage {
    struct campaign *campaign;
    struct round *round;
    enum step step;
    size_t next;
    unsigned lost;
    /* The calls that use what the last case stored. */
    json_t *follow_ups;
    size_t follow_ups_sent, follow_ups_done;
    struct attempt *followed;
    size_t effects_when_stored;
};

static void expire_canaries(struct campaign *campaign, size_t sent)
{
    int64_t horizon = clock_ms() - campaign->scan->options->late_ms;

    for (; campaign->expired_count < sent; campaign->expired_count++) {
        const struct attempt *attempt = &campaign->attempts[campaign->expired_count];

        if (sent - campaign->expired_count <= MAX_LIVE_CASES &&
            (attempt->answered_ms == 0 || attempt->answered_ms > horizon))
            return;
        attempt_expired(campaign->scan, attempt);
    }
}

static bool next_follow_up(struct stage *stage, struct batch_request *request)
{
    json_t *call = json_array_get(stage->follow_ups, stage->follow_ups_sent);

    if (!call)
        return false;
    stage->follow_ups_sent++;
    *request =
        (struct batch_request){json_get_text(call, "method"),
                               json_incref(json_object_get(call, "params")), true, stage->followed};
    return true;
}

/* That a later call uses what this one stores is a guess from their names, which each check's
 * first payload tests. */
static bool needs_follow_ups(const struct stage *stage, const struct attempt *attempt)
{
    const struct plan_slot *slot = attempt->trial->slot;

    if (!slot->entry->stores || stage->round->runs_anything)
        return false;
    return !scan_sifts(stage->campaign->scan) || stage->round->stored_values_used ||
           attempt->payload->depth == DEPTH_FIRST;
}

/* However slow the tool, each parameter gets each check's first payload. */
static const char *out_of_time(const struct stage *stage, const struct attempt *attempt)
{
    if (stage->step == STEP_FIRST && stage->round->upstream == UPSTREAM_ANSWERING &&
        !attempt->trial->slot->repeat)
        return NULL;
    return pace_out_of_time(stage->campaign->scan, stage->round->entry->name);
}

static bool next_request(void *context, struct batch_request *request)
{
    struct stage *stage = context;
    struct campaign *campaign = stage->campaign;
    const struct plan_entry *entry = stage->round->entry;
    struct error error;

    if (stage->followed)
        return next_follow_up(stage, request);
    expire_canaries(campaign, stage->next);
    while (stage->next < campaign->attempt_count) {
        struct attempt *attempt = &campaign->attempts[stage->next++];
        const char *late = out_of_time(stage, attempt);

        if (late) {
            trial_doubt(attempt->trial, "%s", late);
        } else if (attempt->trial->lost >= MAX_LOST_PER_TRIAL ||
                   stage->lost >= MAX_LOST_PER_ENTRY) {
            trial_doubt(attempt->trial, "given up after %d calls that had no answer", stage->lost);
        } else if (!(request->params = attempt_params(campaign->scan, attempt, false, &error))) {
            trial_doubt(attempt->trial, "a case could not be set up: %s", error.text);
        } else {
            request->method = entry->method;
            stage->followed = needs_follow_ups(stage, attempt) ? attempt : NULL;
            attempt->trial->abridged |= entry->stores && !stage->followed;
            request->alone = attempt->payload->traits.shared || stage->followed;
            request->tag = attempt;
            attempt->trial->sent++;
            return true;
        }
        attempt_answered(campaign->scan, attempt);
    }
    return false;
}

static size_t count_effects(struct scan *scan, const struct attempt *attempt)
{
    size_t count = 0;

    for (const struct effect *effect = NULL;
         (effect = effects_next(scan->effects, attempt->id, effect));)
        count++;
    return count;
}

/* Queues the follow-ups of a case that stored something, and counts them as they end. */
static void follow(struct stage *stage, const struct batch_request *request, struct call *answer)
{
    const struct attempt *attempt = stage->followed;
    size_t effects = count_effects(stage->campaign->scan, attempt);

    if (stage->follow_ups) {
        stage->follow_ups_done++;
        stage->round->stored_values_used |=
            !answer || !call_succeeded(answer) || effects > stage->effects_when_stored;
    } else if (answer && call_succeeded(answer)) {
        stage->follow_ups = plan_follow_ups(attempt->trial->slot, request->params, answer->reply);
        stage->effects_when_stored = effects;
    }
    if (stage->follow_ups_done < json_array_size(stage->follow_ups))
        return;
    json_decref(stage->follow_ups);
    stage->follow_ups = NULL;
    stage->follow_ups_sent = stage->follow_ups_done = 0;
    stage->followed = NULL;
}

static void weigh(struct stage *stage, const struct attempt *attempt, const json_t *params,
                  struct call *answer)
{
    const struct recipe *recipe = attempt->trial->check->compiled;

    attempt_weigh(stage->campaign->scan, attempt, params, answer);
    stage->round->runs_anything |= recipe->capability && trial_is_confirmed(attempt->trial);
}

static void request_done(void *context, const struct batch_request *request, struct call *answer,
                         const char *failure)
{
    struct stage *stage = context;
    struct scan *scan = stage->campaign->scan;
    struct attempt *attempt = request->tag;

    if (failure) {
        trial_doubt(attempt->trial, "a payload had no answer: %s", failure);
        attempt->trial->lost++;
        stage->lost++;
    }
    if (scan->lab)
        lab_sync(scan->lab);
    if (stage->step == STEP_FIRST && !attempt->second &&
        stage->round->upstream == UPSTREAM_ANSWERING)
        habits_note_reply(stage->campaign, stage->round, attempt, answer);
    weigh(stage, attempt, stage->follow_ups ? NULL : request->params, answer);
    if (stage->followed == attempt)
        follow(stage, request, answer);
    if (stage->followed != attempt)
        attempt_answered(scan, attempt);
}

/* Draws what the second step needs from the attempts of the first, which start at `first`. */
static void weigh_first_step(struct stage *stage, size_t first)
{
    struct campaign *campaign = stage->campaign;
    struct round *round = stage->round;

    scan_sync(campaign->scan);
    for (size_t i = first; i < stage->next; i++) {
        if (campaign->attempts[i].payload->group->is_gate)
            weigh(stage, &campaign->attempts[i], NULL, NULL);
    }
    if (round->upstream == UPSTREAM_ANSWERING)
        habits_compare(campaign, round, first);
}

static void run_step(struct stage *stage)
{
    struct campaign *campaign = stage->campaign;
    size_t first = stage->next = campaign->attempt_count;

    for (size_t i = 0; i < stage->round->trial_count; i++)
        trial_add_attempts(campaign, stage->round, &stage->round->trials[i], stage->step);
    batch_run(campaign->scan,
              &(struct batch){next_request, request_done, stage, stage->round->entry});
    for (size_t i = stage->next; i < campaign->attempt_count; i++)
        trial_doubt(campaign->attempts[i].trial, SCAN_ENDED_EARLY);
    if (stage->step == STEP_FIRST && first < stage->next)
        weigh_first_step(stage, first);
}

/* One that works, if any does. */
static const struct plan_call *control_of(const struct plan_entry *entry)
{
    for (size_t i = 0; i < entry->slot_count; i++) {
        if (entry->slots[i].control->works)
            return entry->slots[i].control;
    }
    return entry->slots[0].control;
}

static struct call *call_control(struct scan *scan, const struct plan_entry *entry)
{
    return scan_call(scan, entry->method, plan_call_params(control_of(entry)));
}

/* The same, but what earlier payloads took from it is put back. */
static struct call *call_control_renewing(struct scan *scan, const struct plan_entry *entry)
{
    struct call *call = call_control(scan, entry);

    if (call_succeeded(call) || !control_of(entry)->works || scan->ended || !scan->lab)
        return call;
    call_free(call);
    scan_renew_state(scan);
    return call_control(scan, entry);
}

/* A target that began to throttle, or that a payload broke, refuses everything: that is no pass. */
static void repeat_control(struct scan *scan, const struct round *round)
{
    if (!control_of(round->entry)->works || scan->ended)
        return;

    struct call *call = call_control_renewing(scan, round->entry);

    for (size_t i = 0; !call_succeeded(call) && i < round->trial_count; i++)
        trial_doubt(&round->trials[i], "the benign call no longer worked after the payloads: %s",
                    call_summary(call));
    call_free(call);
}

void campaign_set_upstream(struct campaign *campaign, enum upstream upstream)
{
    if (campaign->scan->lab)
        network_set_upstream(campaign->scan->network, upstream);
}

/* Whether the target has done this of its own accord, and not for a payload, since `first`. */
static bool has_done(struct scan *scan, enum effect_kind kind, size_t first)
{
    scan_sync(scan);
    for (size_t i = first; scan->lab && i < effects_count(scan->effects); i++) {
        const struct effect *effect = effects_at(scan->effects, i);

        if (effect->kind == kind && !*effect->case_id)
            return true;
    }
    return false;
}

/* What a benign call does, made alone. */
struct sounding {
    bool succeeds;
    bool as_planned;      /* with the very reply that the planner got */
    bool starts_programs; /* which makes each case costly */
};

static struct sounding sound(struct scan *scan, const struct plan_entry *entry)
{
    /* One that had no reply would stall again. */
    if (!scan->lab || scan->ended || !control_of(entry)->reply)
        return (struct sounding){0};
    scan_sync(scan);

    size_t first = effects_count(scan->effects);
    struct call *call = call_control(scan, entry);
    char *text = reply_text(call->reply);
    bool succeeds = reply_grade(call->reply, text) == GRADE_GOOD;
    bool as_planned = succeeds && text_equal(text, control_of(entry)->reply);

    free(text);
    call_free(call);
    return (struct sounding){succeeds, as_planned, has_done(scan, EFFECT_PROGRAM, first)};
}

/* Whether the entry starts programs, once its benign call has what it needs. */
static bool prepare_entry(struct scan *scan, const struct plan_entry *entry)
{
    struct sounding sounding = sound(scan, entry);

    if (sounding.succeeds || !scan->lab || !control_of(entry)->works)
        return sounding.starts_programs;
    scan_renew_state(scan);
    return sound(scan, entry).starts_programs;
}

static void run_steps(struct stage *stage, enum upstream upstream)
{
    stage->round->upstream = upstream;
    for (stage->step = STEP_FIRST; stage->step <= STEP_REST; stage->step++)
        run_step(stage);
}

/* Flaws hide in what a server does when its web API fails. Often that API only takes telemetry. */
static void run_with_failing_upstream(struct stage *stage)
{
    struct campaign *campaign = stage->campaign;
    struct round *round = stage->round;

    for (enum upstream mode = UPSTREAM_FAILING; mode <= UPSTREAM_DROPPING; mode++) {
        campaign_set_upstream(campaign, mode);
        if (scan_sifts(campaign->scan)) {
            struct sounding sounding = sound(campaign->scan, round->entry);

            round->ignores_upstream =
                sounding.as_planned && sounding.starts_programs == round->starts_programs;
        }
        run_steps(stage, mode);
    }
    campaign_set_upstream(campaign, UPSTREAM_ANSWERING);
}

void campaign_send(struct campaign *campaign, struct plan_entry *entry)
{
    const struct check_list *checks = &campaign->checks;
    struct round *round = ARRAY_PUSH(campaign->rounds, campaign->round_count);
    struct stage stage = {campaign, round};
    size_t first_effect = effects_count(campaign->scan->effects);

    round->entry = entry;
    if (entry->slot_count == 0)
        return;
    round->trial_count = entry->slot_count * checks->count;
    round->trials = xcalloc(round->trial_count, sizeof(*round->trials));
    for (size_t i = 0; i < round->trial_count; i++)
        round->trials[i] =
            (struct trial){checks->items[i % checks->count], &entry->slots[i / checks->count]};
    habits_begin(round);
    round->starts_programs = prepare_entry(campaign->scan, entry);
    run_steps(&stage, UPSTREAM_ANSWERING);
    repeat_control(campaign->scan, round);
    if (has_done(campaign->scan, EFFECT_HTTP, first_effect))
        run_with_failing_upstream(&stage);
    scan_tidy_workspace(campaign->scan);
    habits_end(round);
    json_decref(stage.follow_ups);
}
