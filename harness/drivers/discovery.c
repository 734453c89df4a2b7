/* The class discovery-poisoning, on a running server. Its parts are in harness/discovery/. */
#include "harness/discovery/discovery.h"
#include "harness/run/driver.h"

static const struct field fields[] = {
    {"observes", FIELD_TEXT, NULL, true},
    {"clients", FIELD_TEXTS},
    {"marker", FIELD_TEXT},
    {"action", FIELD_TEXT},
    {"companion", FIELD_TEXT},
    {0},
};

static bool load(struct check *check, struct jsonfile *file, struct error *error)
{
    if (observation_of(check) == OBSERVE_NOTHING)
        return jsonfile_fail(file, "/observes", error,
                             "must be definitions, instructions, results, collisions, changes, "
                             "clients, cache or marker");
    if (observation_of(check) == OBSERVE_MARKER && !*json_get_text_or(file->root, "marker", ""))
        return jsonfile_fail(file, "/marker", error, "the text to look for is missing");
    return true;
}

static void explain(const struct check *check, struct buf *out)
{
    json_t *name;
    size_t i;

    buf_append_text(out, "No payload is sent: only list requests and benign calls.\n");
    json_array_foreach (json_object_get(check->json, "clients"), i, name)
        buf_printf(out, "The lists are read again as \"%s\".\n", json_string_value(name));
}

static void *run(struct scan *scan, const struct check_list *checks)
{
    struct error error;
    struct poison *poison = poison_new(NULL, &error);

    if (!poison) {
        scan_fail(scan, "%s", error.text);
        return NULL;
    }

    struct discovery *discovery = xmalloc(sizeof(*discovery));

    *discovery = (struct discovery){
        scan, checks, poison, {poison, scan->report}, poison_names(scan->lists[LIST_TOOLS].items)};
    view_from_lists(&discovery->first, scan->client, scan->lists);
    discovery_read_lists(discovery);
    discovery_compare_clients(discovery, observation_check(checks, OBSERVE_CLIENTS));
    discovery_compare_users(discovery, observation_check(checks, OBSERVE_CACHE));
    for (size_t i = 0; i < checks->count && !scan->ended; i++)
        if (observation_of(checks->items[i]) == OBSERVE_MARKER)
            discovery_seek_marker(discovery, checks->items[i]);

    const struct check *results = observation_check(checks, OBSERVE_RESULTS);
    const struct check *changes = observation_check(checks, OBSERVE_CHANGES);

    /* The older route has its own greeting and lists, but the same tools behind them. */
    if ((results || changes) && !scan->second_era) {
        discovery_read_results(discovery, results);
        discovery_compare_now(discovery, changes);
    }
    return discovery;
}

/* By now the other classes have made their calls too. */
static void conclude(struct scan *scan, void *state)
{
    struct discovery *discovery = state;

    if (!discovery)
        return;
    if (!scan->second_era)
        discovery_compare_now(discovery, observation_check(discovery->checks, OBSERVE_CHANGES));
    view_free(&discovery->first);
    json_decref(discovery->tool_names);
    poison_free(discovery->poison);
    free(discovery);
}

const struct driver driver_discovery = {
    .name = "discovery",
    .phase = DRIVER_PROBE,
    .per_era = true,
    .fields = fields,
    .load = load,
    .explain = explain,
    .run = run,
    .conclude = conclude,
};
