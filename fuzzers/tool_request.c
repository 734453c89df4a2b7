/* A line of the tool server's input, up to the check of a tool's arguments.
 * Parser: targets/toolserver/request.c */
#include "fuzzers/fuzz.h"
#include "targets/toolserver/request.h"
#include "targets/toolserver/tool.h"

#include <string.h>

static void check_call(const json_t *params)
{
    const struct tool *tool = tool_find(request_text(params, "name"));
    json_t *arguments = json_object_get(params, "arguments");
    const char *name;
    json_t *value;

    if (!tool || !tool_check_arguments(tool, arguments, NULL))
        return;
    FUZZ_PROPERTY(json_string_length(json_object_get(params, "name")) == strlen(tool->name), 158,
                  "the tool that runs is the one that was named");
    json_object_foreach (arguments, name, value)
        FUZZ_PROPERTY(json_is_string(value) &&
                          strlen(json_string_value(value)) == json_string_length(value),
                      158, "no argument that reaches a tool holds a NUL");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct request request;

    if (request_parse(&request, (const char *)data, size, NULL) == 0 && request.id) {
        FUZZ_PROPERTY(request.method, 476, "a request that gets an answer has a method");
        check_call(request.params);
    }
    json_decref(request.root);
    return 0;
}
