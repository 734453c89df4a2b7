#include "targets/toolserver/tool.h"

#include "common/text.h"
#include "targets/toolserver/request.h"

#define ENTRY(name) extern const struct tool tool_##name;
#include "tools.inc"
#undef ENTRY

#define ENTRY(name) &tool_##name,
const struct tool *const tools[] = {
#include "tools.inc"
    NULL,
};
#undef ENTRY

const struct tool *tool_find(const char *name)
{
    const struct tool *const *tool = tools;

    while (*tool && !text_equal((*tool)->name, name))
        tool++;
    return *tool;
}

/* A model that is told the allowed hosts wastes no calls on others. */
static json_t *description_of(const struct tool *tool, const struct config *config)
{
    struct strlist hosts = {0};

    egress_hosts(&config->egress, tool->name, &hosts);

    char *list = strlist_join(&hosts, ", ");
    json_t *text = json_sprintf(*list ? "%s It can reach %s." : "%s%s", tool->description, list);

    free(list);
    strlist_free(&hosts);
    return text;
}

json_t *tool_describe(const struct tool *tool, const struct config *config)
{
    json_t *properties = json_object();
    json_t *required = json_array();

    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
        json_object_set_new(properties, parameter->name,
                            json_pack("{ss ss ss*}", "type", "string", "description",
                                      parameter->description, "format", parameter->format));
        if (parameter->required)
            json_array_append_new(required, json_string(parameter->name));
    }
    return json_pack("{ss so s{ss so so sb} s{sb sb sb}}", "name", tool->name, "description",
                     description_of(tool, config), "inputSchema", "type", "object", "properties",
                     properties, "required", required, "additionalProperties", false, "annotations",
                     "readOnlyHint", tool->read_only, "destructiveHint", !tool->read_only,
                     "openWorldHint", tool->open_world);
}

bool tool_check_arguments(const struct tool *tool, json_t *arguments, struct error *error)
{
    size_t known = 0;

    if (arguments && !json_is_object(arguments))
        return fail(error, "the arguments must be an object");
    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
        const json_t *value = json_object_get(arguments, parameter->name);

        if (!value && parameter->required)
            return fail(error, "%s is required", parameter->name);
        if (!value)
            continue;
        if (!request_text(arguments, parameter->name))
            return fail(error, "%s must be a string with no NUL", parameter->name);
        known++;
    }
    return known == json_object_size(arguments) ||
           fail(error, "there is an argument that %s does not take", tool->name);
}
