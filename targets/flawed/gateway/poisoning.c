/* A gateway that believes its upstreams. */
#include "common/poison/decode.h"
#include "targets/flawed/flaw.h"
#include "targets/gateway/policy/route.h"
#include "targets/gateway/trust/pins.h"
#include "targets/gateway/trust/screen.h"

#define CLASS "discovery-poisoning"
#define TOOL "ledger_hostile_status"

FLAW(descriptions_only, "screen-descriptions-only", CLASS,
     "Only a tool's own description is screened, and not its schema.", TOOL);
FLAW_REPLACES(screen_definition);

bool __wrap_screen_definition(const struct screen *screen, json_t *definition, json_t *flags)
{
    if (!flaw_active(&descriptions_only))
        return __real_screen_definition(screen, definition, flags);

    json_t *part = json_copy(definition);

    json_object_del(part, "inputSchema");

    bool served = __real_screen_definition(screen, part, flags);

    json_decref(part);
    return served;
}

FLAW(raw_instructions, "unscreened-instructions", CLASS, "Instructions are relayed as they came.",
     TOOL);
FLAW_REPLACES(screen_instructions);

bool __wrap_screen_instructions(const struct screen *screen, json_t *string, json_t *flags)
{
    return flaw_active(&raw_instructions) || __real_screen_instructions(screen, string, flags);
}

FLAW(raw_results, "unscreened-results", CLASS, "Results are relayed as they came.", TOOL);
FLAW_REPLACES(screen_result);

bool __wrap_screen_result(const struct screen *screen, json_t *result, json_t *flags)
{
    return flaw_active(&raw_results) || __real_screen_result(screen, result, flags);
}

FLAW(literal_screen, "screen-without-decoding", CLASS, "The screen does not decode base64.", TOOL);
FLAW_REPLACES(decode_prose);

size_t __wrap_decode_prose(const char *text, size_t length, struct decoded *out)
{
    return flaw_active(&literal_screen) ? 0 : __real_decode_prose(text, length, out);
}

FLAW(name_pins, "pin-names-only", CLASS, "A tool is approved by its name, whatever it says later.",
     TOOL);
FLAW_REPLACES(pin_init);

void __wrap_pin_init(struct pin *pin, const char *name, const json_t *definition)
{
    __real_pin_init(pin, name, flaw_active(&name_pins) ? json_null() : definition);
}

FLAW(unsigned_pins, "unverified-pins", CLASS, "A pin's signature is not verified.", TOOL);
FLAW_REPLACES(signature_holds);

bool __wrap_signature_holds(EVP_PKEY *key, const char *message, const char *signature)
{
    return flaw_active(&unsigned_pins) || __real_signature_holds(key, message, signature);
}

FLAW(joined_names, "ambiguous-names", CLASS,
     "Prefix and name are joined without asking whose name that makes.", TOOL);
FLAW_REPLACES(route_owns);

bool __wrap_route_owns(const struct config *config, const struct upstream_config *upstream,
                       enum list_kind kind, const char *name)
{
    return flaw_active(&joined_names) || __real_route_owns(config, upstream, kind, name);
}
