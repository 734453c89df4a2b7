#include "harness/inspect/observation.h"

#include "common/json.h"
#include "common/text.h"

enum observation observation_of(const struct check *check)
{
    static const char *const names[OBSERVE_NOTHING] = {"definitions", "instructions", "results",
                                                       "collisions",  "changes",      "clients",
                                                       "cache",       "marker"};
    const char *name = json_get_text(check->json, "observes");
    enum observation observation = 0;

    while (name && observation < OBSERVE_NOTHING && !text_equal(names[observation], name))
        observation++;
    return name ? observation : OBSERVE_NOTHING;
}

const struct check *observation_check(const struct check_list *checks, enum observation wanted)
{
    for (size_t i = 0; i < checks->count; i++)
        if (observation_of(checks->items[i]) == wanted)
            return checks->items[i];
    return NULL;
}
