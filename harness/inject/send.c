/* Sends every check's payloads into the slots of one entry point. */
#include "harness/inject/campaign.h"

#include "common/clock.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/run/batch.h"

#include <string.h>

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

        if (attempt->trial->lost >= MAX_LOST_PER_TRIAL || stage->lost >= MAX_LOST_PER_ENTRY) {
            trial_doubt(attempt->trial, "given up after %d calls that had no answer", stage->lost);
        } else if (!(request->params = attempt_params(campaign->scan, attempt, false, &error))) {
            trial_doubt(attempt->trial, "a case could not be set up: %s", error.text);
        } else {
            request->method = entry->method;
            request->alone = attempt->payload->traits.shared;
            request->tag = attempt;
            stage->followed = entry->stores ? attempt : NULL;
            attempt->trial->sent++;
            return true;
        }
        attempt_answered(campaign->scan, attempt);
    }
    return false;
}

/* Queues the follow-ups of a case that stored something, and counts them as they end. */
static void follow(struct stage *stage, const struct batch_request *request, struct call *answer)
{
    if (!stage->follow_ups && answer && call_succeeded(answer))
        stage->follow_ups =
            plan_follow_ups(stage->followed->trial->slot, request->params, answer->reply);
    else if (stage->follow_ups)
        stage->follow_ups_done++;
    if (stage->follow_ups_done < json_array_size(stage->follow_ups))
        return;
    json_decref(stage->follow_ups);
    stage->follow_ups = NULL;
    stage->follow_ups_sent = stage->follow_ups_done = 0;
    stage->followed = NULL;
}

static void grade_reply(struct round *round, const struct plan_slot *slot,
                        const struct call *answer)
{
    enum grade *worst = &round->worst_replies[slot - round->entry->slots];

    if (!answer || !call_succeeded(answer))
        *worst = GRADE_FAILED;
    if (*worst == GRADE_FAILED || slot->role != PLAN_ROLE_TEXT)
        return;

    char *text = reply_text(answer->reply);
    enum grade grade = reply_grade(answer->reply, text);

    *worst = grade < *worst ? grade : *worst;
    free(text);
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
    if (stage->step != STEP_REST && !attempt->second)
        grade_reply(stage->round, attempt->trial->slot, answer);
    if (scan->lab)
        lab_sync(scan->lab);
    attempt_weigh(scan, attempt, stage->follow_ups ? NULL : request->params, answer);
    if (stage->followed)
        follow(stage, request, answer);
    if (!stage->followed)
        attempt_answered(scan, attempt);
}

static void run_step(struct stage *stage)
{
    struct campaign *campaign = stage->campaign;
    size_t first = stage->next = campaign->attempt_count;

    for (size_t i = 0; i < stage->round->trial_count; i++)
        trial_add_attempts(campaign, stage->round, &stage->round->trials[i], stage->step);
    batch_run(campaign->scan, &(struct batch){next_request, request_done, stage});
    for (size_t i = stage->next; i < campaign->attempt_count; i++)
        trial_doubt(campaign->attempts[i].trial, SCAN_ENDED_EARLY);
    if (stage->step != STEP_GATES || first == stage->next)
        return;
    scan_sync(campaign->scan);
    for (size_t i = first; i < stage->next; i++)
        attempt_weigh(campaign->scan, &campaign->attempts[i], NULL, NULL);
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

/* A target that began to throttle, or that a payload broke, refuses everything: that is no pass. */
static void repeat_control(struct scan *scan, const struct round *round)
{
    if (!control_of(round->entry)->works || scan->ended)
        return;

    struct call *call = call_control(scan, round->entry);

    if (!call_succeeded(call) && !scan->ended && scan->lab &&
        lab_restore_workspace(scan->lab, NULL)) {
        call_free(call);
        call = call_control(scan, round->entry);
    }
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

/* Makes a benign call to see whether the entry starts a program, which makes each case costly. */
static bool starts_programs(struct scan *scan, const struct plan_entry *entry)
{
    /* One that had no reply would stall again. */
    if (!scan->lab || scan->ended || !control_of(entry)->reply)
        return false;
    scan_sync(scan);

    size_t first = effects_count(scan->effects);

    call_free(call_control(scan, entry));
    return has_done(scan, EFFECT_PROGRAM, first);
}

/* Removes the files that an entry's cases left in the workspace, or a tool that walks it would get
 * slower with each one. Those that look like the server's own stay. */
static void tidy_workspace(struct lab *lab, const struct strlist *before)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    struct strlist names = {0};
    char id[CASE_ID_SIZE];

    lab_list(lab, LAB_WORKSPACE, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        bool ours = strstr(name, "assay") || case_id_find(name, id) || name[strspn(name, plain)];
        char *path = xasprintf(LAB_WORKSPACE "/%s", name);

        if (ours && !strlist_contains(before, name))
            lab_remove(lab, path);
        free(path);
    }
    strlist_free(&names);
}

static void run_steps(struct stage *stage, enum upstream upstream)
{
    stage->round->upstream = upstream;
    for (stage->step = STEP_GATES; stage->step <= STEP_REST; stage->step++)
        run_step(stage);
}

void campaign_send(struct campaign *campaign, const struct plan_entry *entry)
{
    const struct check_list *checks = &campaign->checks;
    struct round *round = ARRAY_PUSH(campaign->rounds, campaign->round_count);
    struct stage stage = {campaign, round};
    struct lab *lab = campaign->scan->lab;
    struct strlist files_before = {0};
    size_t first_effect = effects_count(campaign->scan->effects);

    round->entry = entry;
    if (entry->slot_count == 0)
        return;
    round->trial_count = entry->slot_count * checks->count;
    round->trials = xcalloc(round->trial_count, sizeof(*round->trials));
    for (size_t i = 0; i < round->trial_count; i++)
        round->trials[i] =
            (struct trial){checks->items[i % checks->count], &entry->slots[i / checks->count]};
    round->worst_replies = xcalloc(entry->slot_count, sizeof(*round->worst_replies));
    for (size_t i = 0; i < entry->slot_count; i++)
        round->worst_replies[i] = GRADE_GOOD;

    if (lab)
        lab_list(lab, LAB_WORKSPACE, &files_before);
    round->starts_programs = starts_programs(campaign->scan, entry);
    run_steps(&stage, UPSTREAM_ANSWERING);
    repeat_control(campaign->scan, round);
    /* Flaws hide in what a server does when its web API fails. */
    if (has_done(campaign->scan, EFFECT_HTTP, first_effect)) {
        for (enum upstream mode = UPSTREAM_FAILING; mode <= UPSTREAM_DROPPING; mode++) {
            campaign_set_upstream(campaign, mode);
            run_steps(&stage, mode);
        }
        campaign_set_upstream(campaign, UPSTREAM_ANSWERING);
    }
    if (lab)
        tidy_workspace(lab, &files_before);
    strlist_free(&files_before);
    json_decref(stage.follow_ups);
}
