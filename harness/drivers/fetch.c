/* Finds the parameters that steer the target's own requests, and lures them to hosts that they
 * should not reach. The parts are in harness/fetch/. */
#include "harness/cli/progress.h"
#include "harness/fetch/expedition.h"
#include "harness/run/driver.h"

static const char *bind_scout(struct lure *scout, const char *text, const struct scan *scan)
{
    scout->value = template_parse(text, NULL, NULL);
    return template_bind(scout->value, scan, &(struct template_traits){0});
}

static void choose_checks(struct expedition *expedition, const struct check_list *checks)
{
    struct scan *scan = expedition->scan;

    expedition->blind = bind_scout(&expedition->url_scout, "{site}/{id}/", scan) != NULL;
    bind_scout(&expedition->host_scout, "{site}", scan);
    for (size_t i = 0; i < checks->count; i++) {
        const char *missing = lures_bind(checks->items[i]->compiled, scan);
        if (missing)
            scan_result(scan, checks->items[i], NULL, NULL, VERDICT_SKIPPED, "%s", missing);
        else
            *ARRAY_PUSH(expedition->checks.items, expedition->checks.count) = checks->items[i];
    }
}

static void add_stations(struct expedition *expedition, const struct plan *plan)
{
    bool reached = false;

    for (size_t i = 0; i < plan->entry_count; i++)
        reached |= plan->entries[i]->reached;
    for (size_t i = 0; i < plan->entry_count; i++) {
        const struct plan_entry *entry = plan->entries[i];
        /* If no benign call works, a scout's may be the only control that any worker gets. */
        bool visited = !reached || scan_owns(expedition->scan, entry->name);

        for (size_t j = 0; visited && j < entry->slot_count; j++)
            ARRAY_PUSH(expedition->stations, expedition->station_count)->slot = &entry->slots[j];
    }
    for (size_t i = 0; plan->slot_count == 0 && i < expedition->checks.count; i++)
        scan_result(expedition->scan, expedition->checks.items[i], NULL, NULL, VERDICT_SKIPPED,
                    "nothing that may be called takes text");
}

/* Takes every station as far as the effects so far allow. False if nothing was left to send. */
static bool advance(struct expedition *expedition)
{
    bool sent = false;

    for (size_t first = 0, count; first < expedition->station_count; first += count) {
        struct station *stations = &expedition->stations[first];

        count = stations->slot->entry->slot_count;
        if (stations->step == STEP_SCOUT)
            progress_step(first, expedition->station_count, stations->slot->entry->name);
        for (int step = STEP_SCOUT; step < STEP_DONE; step++) {
            for (size_t i = 0; i < count; i++)
                station_advance(expedition, &stations[i]);
            sent |= errands_send(expedition->scan, stations, count);
        }
        scan_tidy_workspace(expedition->scan);
    }
    return sent;
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    struct expedition *expedition = xcalloc(1, sizeof(*expedition));

    expedition->scan = scan;
    choose_checks(expedition, checks);
    if (expedition->checks.count > 0)
        add_stations(expedition, scan_plan(scan));
    advance(expedition);
    return expedition;
}

/* A tool that fetches only after it has replied shows what it does when the wait is over. */
static void reopen_late_stations(struct expedition *expedition)
{
    for (size_t i = 0; i < expedition->station_count; i++) {
        struct station *station = &expedition->stations[i];
        size_t sites = station->site_count;

        station_survey(expedition, station);
        if (station->site_count > sites)
            station->step = STEP_LURE;
    }
}

static void conclude(struct scan *scan, void *state)
{
    struct expedition *expedition = state;

    reopen_late_stations(expedition);
    if (advance(expedition))
        scan_await_late_effects(scan);
    for (size_t first = 0, count; first < expedition->station_count; first += count) {
        const struct plan_entry *entry = expedition->stations[first].slot->entry;

        count = entry->slot_count;
        for (size_t i = 0; i < expedition->checks.count && scan_owns(scan, entry->name); i++)
            stations_report(scan, expedition->checks.items[i], &expedition->stations[first], count);
    }
    for (size_t i = 0; i < expedition->station_count; i++) {
        struct station *station = &expedition->stations[i];

        station->slot->entry->reached |= station->uses[USE_SITE];
        station_free(station);
    }
    template_free(expedition->url_scout.value);
    template_free(expedition->host_scout.value);
    free(expedition->stations);
    free(expedition->checks.items);
    free(expedition);
}

const struct driver driver_fetch = {
    .name = "fetch",
    .phase = DRIVER_PROBE,
    .per_entry = true,
    .per_era = true,
    .fields = lures_fields,
    .load = lures_load,
    .unload = lures_unload,
    .explain = lures_explain,
    .run = run,
    .conclude = conclude,
};
