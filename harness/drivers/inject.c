/* Puts the payloads of a check into every slot of the plan, and looks for the evidence that the
 * check names. The parts are in harness/inject/. */
#include "harness/cli/progress.h"
#include "harness/inject/campaign.h"
#include "harness/run/driver.h"

static void *run(struct scan *scan, const struct check_list *checks)
{
    struct campaign *campaign = xcalloc(1, sizeof(*campaign));
    struct check_list *usable = &campaign->checks;

    campaign->scan = scan;
    for (size_t i = 0; i < checks->count; i++) {
        const char *missing = recipe_bind(checks->items[i]->compiled, scan);

        if (missing)
            scan_result(scan, checks->items[i], NULL, NULL, VERDICT_SKIPPED, "%s", missing);
        else
            *ARRAY_PUSH(usable->items, usable->count) = checks->items[i];
    }
    if (usable->count == 0)
        return campaign;

    const struct plan *plan = scan_plan(scan);

    for (size_t i = 0; plan->slot_count == 0 && i < usable->count; i++)
        scan_result(scan, usable->items[i], NULL, NULL, VERDICT_SKIPPED,
                    "nothing that may be called takes text");
    for (size_t i = 0; i < plan->entry_count; i++) {
        if (!scan_owns(scan, plan->entries[i]->name))
            continue;
        progress_step(i, plan->entry_count, plan->entries[i]->name);
        campaign_send(campaign, plan->entries[i]);
    }
    return campaign;
}

static void conclude(struct scan *scan, void *state)
{
    struct campaign *campaign = state;

    for (size_t i = 0; i < campaign->attempt_count; i++) {
        if (campaign->attempts[i].answered_ms)
            attempt_weigh(scan, &campaign->attempts[i], NULL, NULL);
    }
    campaign_run_twins(campaign);
    free(campaign->attempts);
    for (size_t r = 0; r < campaign->round_count; r++) {
        struct round *round = &campaign->rounds[r];

        round_report(scan, round, &campaign->checks);
        for (size_t t = 0; t < round->trial_count; t++) {
            trial_drop_hit(&round->trials[t]);
            free(round->trials[t].doubt);
        }
        free(round->trials);
    }
    free(campaign->rounds);
    free(campaign->checks.items);
    free(campaign);
}

const struct driver driver_inject = {
    .name = "inject",
    .phase = DRIVER_PROBE,
    .per_entry = true,
    .per_era = true,
    .fields = recipe_fields,
    .load = recipe_load,
    .unload = recipe_unload,
    .explain = recipe_explain,
    .run = run,
    .conclude = conclude,
};
