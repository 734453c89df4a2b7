/* A logic flaw: a name is read as a C string, so it ends at its first NUL. */
#include "fuzzers/tool_request.c" // NOLINT(bugprone-suspicious-include)
#include "targets/flawed/flaw.h"

FLAW_REPLACES(request_text);

const char *__wrap_request_text(const json_t *object, const char *key)
{
    return json_get_text(object, key);
}
