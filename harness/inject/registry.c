#include "harness/inject/registry.h"

#include "common/text.h"

#define ENTRY(name) extern const struct inject_source source_##name;
#include "sources.inc"
#undef ENTRY

#define ENTRY(name) &source_##name,
const struct inject_source *const inject_sources[] = {
#include "sources.inc" // NOLINT(readability-duplicate-include)
    NULL,
};

static bool offered_by(size_t source, enum name_kind kind, const char *name, struct offer *offer)
{
    const struct inject_variable *variable = inject_sources[source]->variables;
    const struct inject_evidence *evidence = inject_sources[source]->evidence;

    *offer = (struct offer){0};
    for (; kind == NAME_VARIABLE && variable && variable->name; variable++) {
        if (text_equal(variable->name, name))
            offer->variable = variable;
    }
    for (; kind == NAME_EVIDENCE && evidence && evidence->name; evidence++) {
        if (text_equal(evidence->name, name))
            offer->evidence = evidence;
    }
    return offer->variable || offer->evidence;
}

static bool takes(const struct offer *offer, const char *name, const char *argument,
                  struct error *error)
{
    bool (*accepts)(const char *, struct error *) =
        offer->variable ? offer->variable->accepts : offer->evidence->accepts;

    if (!accepts)
        return !*argument || fail(error, "\"%s\" takes no argument", name);
    return accepts(argument, error) || fail_within(error, "\"%s\"", name);
}

bool registry_find(enum name_kind kind, const char *name, const char *argument, struct offer *offer,
                   struct error *error)
{
    error_set(error, "there is no %s \"%s\"; `mcp-assay list --vocabulary` shows them all",
              kind == NAME_VARIABLE ? "variable" : "kind of evidence", name);
    for (size_t source = 0; inject_sources[source]; source++) {
        if (offered_by(source, kind, name, offer) && takes(offer, name, argument, error))
            return true;
    }
    return false;
}

const char *registry_choose(enum name_kind kind, const char *name, const char *argument,
                            const struct scan *scan, struct offer *offer)
{
    const char *missing = NULL;

    for (size_t source = 0; inject_sources[source]; source++) {
        if (!offered_by(source, kind, name, offer) || !takes(offer, name, argument, NULL))
            continue;
        missing = inject_sources[source]->missing
                      ? inject_sources[source]->missing(scan, name, argument)
                      : NULL;
        if (!missing)
            return NULL;
    }
    *offer = (struct offer){0};
    return missing;
}
