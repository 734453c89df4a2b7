#include "common/text.h"
#include "targets/gateway/policy/route.h"
#include "targets/gateway/trust/settings.h"

/* A pin is of the upstream's own words, so it is taken before anything is stripped. */
static bool keeps_pin(struct trust *trust, const char *name, const json_t *definition,
                      json_t *flags)
{
    struct pin pin;

    if (globs_match(trust->unpinned, name))
        return true;
    pin_init(&pin, name, definition);
    if (pins_admit(&trust->pins, &pin))
        return true;
    json_array_append_new(flags, json_string("drift"));
    return false;
}

bool trust_definition(struct trust *trust, const char *upstream, const char *kind,
                      json_t *definition, json_t *flags)
{
    const char *own_name =
        json_get_text_or(definition, "uriTemplate", json_get_text(definition, "name"));
    char *name = xasprintf("%s/%s/%s", upstream, kind, own_name ? own_name : "");
    /* Resources come, go and change size as a matter of course. */
    bool served = (text_equal(kind, "resources") || keeps_pin(trust, name, definition, flags)) &&
                  (globs_match(trust->unscreened, name) ||
                   screen_definition(&trust->screen, definition, flags));

    free(name);
    return served;
}

bool trust_instructions(struct trust *trust, const char *upstream, json_t *string, json_t *flags)
{
    char *name = xasprintf("%s/instructions", upstream);
    bool served = keeps_pin(trust, name, string, flags) &&
                  (globs_match(trust->unscreened, name) ||
                   screen_instructions(&trust->screen, string, flags));

    free(name);
    return served;
}

bool trust_result(struct trust *trust, const char *upstream, json_t *result, json_t *flags)
{
    return globs_match(trust->unscreened, upstream) || screen_result(&trust->screen, result, flags);
}
