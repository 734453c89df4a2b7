#include "targets/gateway/upstream/environment.h"

static void inherit(const struct upstream_config *config, const char *name,
                    struct strlist *variables)
{
    const char *value = getenv(name);

    if (value && !json_object_get(config->env, name))
        strlist_addf(variables, "%s=%s", name, value);
}

void environment_build(const struct upstream_config *config, struct strlist *variables)
{
    static const char *const harmless[] = {"PATH", "HOME", "LANG", "TMPDIR"};
    const char *name;
    json_t *value;

    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        inherit(config, harmless[i], variables);
    for (size_t i = 0; i < json_array_size(config->inherit_env); i++)
        inherit(config, json_string_value(json_array_get(config->inherit_env, i)), variables);
    json_object_foreach ((json_t *)config->env, name, value)
        strlist_addf(variables, "%s=%s", name, json_string_value(value));
}
