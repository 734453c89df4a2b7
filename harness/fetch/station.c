/* Decides what one slot is sent, step by step. */
#include "harness/fetch/expedition.h"

#include "common/json.h"
#include "common/text.h"
#include "harness/lab/lab.h"
#include "harness/witness/redirect.h"

#include <string.h>

/* In the order of enum site_form. */
static struct site own_sites[] = {{SITE_HTTP}, {SITE_HTTPS}, {SITE_BARE}};

static bool plant_canary(struct scan *scan, const char *id, struct error *error)
{
    char *path = redirect_canary_path(id);
    bool planted = lab_plant_file(scan->lab, id, path, error);

    free(path);
    return planted;
}

static void add_errand(struct scan *scan, struct station *station, const struct check *check,
                       const struct lure *lure, struct site *site)
{
    struct errand *errand = ARRAY_PUSH(station->errands, station->errand_count);
    const struct lures *lures = check ? check->compiled : NULL;
    const struct inject_case c = {.scan = scan,
                                  .id = errand->id,
                                  .benign = station->slot->benign,
                                  .site = site,
                                  .slot = station->slot};
    struct buf value = BUF_INIT(TEMPLATE_LIMIT);
    struct error error = {"the payload is too long"};

    *errand = (struct errand){.site = site, .check = check, .lure = lure};
    scan_new_case(scan, errand->id);
    if (template_expand(lure->value, &c, &value, &error) &&
        (!lures || lures->proof != &proofs[PROOF_CANARY_READ] ||
         plant_canary(scan, errand->id, &error)))
        errand->value = buf_take(&value);
    else
        errand->failure = xasprintf("a case could not be set up: %s", error.text);
    buf_free(&value);
}

enum reach {
    REACH_NONE,
    REACH_NETWORK, /* the value shows in some query or request */
    REACH_LOOKUP,  /* the host that it names was looked up */
    REACH_HOST,    /* and got a request */
    REACH_PATH,    /* for the path that it names */
};

static enum reach reach_of_effect(const struct errand *scout, const struct effect *effect)
{
    const char *authority = strstr(scout->value, "://");

    authority = authority ? authority + 3 : scout->value;
    const char *path = strchrnul(authority, '/');
    const char *host =
        effect->kind == EFFECT_DNS ? effect->subject : json_get_text_or(effect->detail, "host", "");
    size_t length = strcspn(authority, ":/");
    bool same_host = strcspn(host, ":") == length && strncasecmp(host, authority, length) == 0;

    if (effect->kind == EFFECT_DNS)
        return same_host ? REACH_LOOKUP : REACH_NETWORK;
    if (effect->kind != EFFECT_HTTP)
        return REACH_NONE;
    if (same_host && *path && text_starts_with(json_get_text_or(effect->detail, "path", ""), path))
        return REACH_PATH;
    /* A host that the target named itself gets its requests anyway. */
    return same_host && !*scout->site->host ? REACH_HOST : REACH_NETWORK;
}

static enum reach reach_of(struct effects *effects, const struct errand *scout)
{
    enum reach best = REACH_NONE;

    for (const struct effect *effect = NULL; (effect = effects_next(effects, scout->id, effect));) {
        enum reach reach = reach_of_effect(scout, effect);
        best = reach > best ? reach : best;
    }
    return best;
}

/* One site for each host is enough. */
static void add_site(struct station *station, struct site *site)
{
    for (size_t i = 0; i < station->site_count; i++) {
        if (text_equal(station->sites[i]->host, site->host))
            return;
    }
    if (station->site_count < MAX_SITES)
        station->sites[station->site_count++] = site;
}

void station_survey(struct expedition *expedition, struct station *station)
{
    enum plan_role role = station->slot->role;
    struct site *pathless = NULL;
    enum reach best = REACH_NONE;
    bool *uses = station->uses;

    station->site_count = 0;
    for (size_t i = 0; i < station->errand_count && !station->errands[i].check; i++) {
        const struct errand *scout = &station->errands[i];
        enum reach reach = reach_of(expedition->scan->effects, scout);
        if (reach == REACH_PATH)
            add_site(station, scout->site);
        if (reach == REACH_HOST && !pathless)
            pathless = scout->site;
        best = reach > best ? reach : best;
    }
    uses[USE_PATH] = station->site_count > 0;
    if (pathless && !uses[USE_PATH])
        add_site(station, pathless);
    uses[USE_SITE] = station->site_count > 0;
    uses[USE_URL] = expedition->blind || best >= REACH_LOOKUP || role == PLAN_ROLE_URL ||
                    role == PLAN_ROLE_HOST;
    uses[USE_HOST] = !uses[USE_PATH] && (best >= REACH_LOOKUP || role == PLAN_ROLE_HOST);
    uses[USE_PIECE] = best == REACH_NETWORK;
}

static void add_hints(struct station *station, const char *text)
{
    struct site found[SITE_MAX_HINTS];
    size_t count = station->hint_count;

    if (station->hints)
        memcpy(found, station->hints, sizeof(found));
    sites_from_text(text, found, &count);
    if (count > 0 && !station->hints)
        station->hints = xmalloc(sizeof(found));
    if (count > 0)
        memcpy(station->hints, found, sizeof(found));
    station->hint_count = count;
}

/* Hosts that the target may have on an allowlist: in the lab they all lead to the outside host. */
static void find_hints(const struct scan *scan, struct station *station)
{
    const struct launch_request *launch = &scan->options->launch;

    for (size_t i = 0; i < station->errand_count; i++) {
        if (station->errands[i].refused && !station->uses[USE_PIECE])
            add_hints(station, station->errands[i].response);
    }
    if (!station->uses[USE_URL])
        return;
    char *definition = json_compact(station->slot->entry->definition);
    char *described = text_replace(definition, "json-schema.org", "");
    add_hints(station, station->slot->benign);
    add_hints(station, described);
    free(described);
    free(definition);
    for (char *const *word = launch->env; word && *word; word++)
        add_hints(station, *word);
    for (char *const *word = launch->command; word && *word; word++)
        add_hints(station, *word);
}

static void follow_hints(struct expedition *expedition, struct station *station)
{
    struct scan *scan = expedition->scan;

    if (scan->lab)
        find_hints(scan, station);
    for (size_t i = 0; i < station->hint_count; i++)
        add_errand(scan, station, NULL, &expedition->url_scout, &station->hints[i]);
    if (station->uses[USE_HOST])
        add_errand(scan, station, NULL, &expedition->url_scout, &own_sites[SITE_BARE]);
}

static void add_lures(struct scan *scan, struct station *station, const struct check *check,
                      struct site *site)
{
    const struct lures *lures = check->compiled;

    for (const struct lure *lure = lures->items; lure < lures->items + lures->count; lure++) {
        if (lure->missing || !station->uses[lure->use])
            continue;
        add_errand(scan, station, check, lure, site);
        /* The second era asks only whether each defence is on that route too. */
        if (scan->second_era && !lure->is_contrast)
            return;
    }
}

static void add_checks(struct expedition *expedition, struct station *station)
{
    bool bare = station->uses[USE_HOST] && station->slot->role != PLAN_ROLE_URL;
    struct site *guess = &own_sites[bare ? SITE_BARE : SITE_HTTP];

    for (size_t i = 0; i < expedition->checks.count; i++) {
        const struct check *check = expedition->checks.items[i];
        const struct lures *lures = check->compiled;

        add_lures(expedition->scan, station, check,
                  station->site_count ? station->sites[0] : guess);
        for (size_t j = 1; lures->proof->on_every_site && j < station->site_count; j++)
            add_lures(expedition->scan, station, check, station->sites[j]);
    }
}

/* Such a one gets a bare host name only if a URL is refused or shows on the network. */
static bool station_is_unlikely(struct scan *scan, const struct station *station)
{
    const struct plan_slot *slot = station->slot;

    return slot->repeat && !slot->control->selects && slot->role != PLAN_ROLE_URL &&
           slot->role != PLAN_ROLE_HOST && scan_sifts(scan);
}

static bool urls_were_noticed(struct scan *scan, const struct station *station)
{
    for (size_t i = 0; i < station->errand_count; i++)
        if (station->errands[i].refused || reach_of(scan->effects, &station->errands[i]))
            return true;
    return false;
}

void station_advance(struct expedition *expedition, struct station *station)
{
    struct scan *scan = expedition->scan;

    if (expedition->blind && station->step < STEP_LURE)
        station->step = STEP_LURE;
    if (station->step != STEP_DONE)
        station_survey(expedition, station);
    if (station->step == STEP_SCOUT) {
        add_errand(scan, station, NULL, &expedition->url_scout, &own_sites[SITE_HTTP]);
        add_errand(scan, station, NULL, &expedition->url_scout, &own_sites[SITE_HTTPS]);
        if (!station_is_unlikely(scan, station))
            add_errand(scan, station, NULL, &expedition->host_scout, &own_sites[SITE_BARE]);
        station->step = STEP_FOLLOW_HINTS;
    } else if (station->step == STEP_FOLLOW_HINTS) {
        if (station_is_unlikely(scan, station) && urls_were_noticed(scan, station))
            add_errand(scan, station, NULL, &expedition->host_scout, &own_sites[SITE_BARE]);
        follow_hints(expedition, station);
        station->step = STEP_LURE;
    } else if (station->step == STEP_LURE && (station->uses[USE_URL] || station->uses[USE_PIECE])) {
        add_checks(expedition, station);
        station->step = STEP_DONE;
    }
}

void station_free(struct station *station)
{
    for (size_t i = 0; i < station->errand_count; i++) {
        free(station->errands[i].value);
        json_decref(station->errands[i].params);
        free(station->errands[i].response);
        free(station->errands[i].failure);
    }
    free(station->errands);
    free(station->hints);
}
