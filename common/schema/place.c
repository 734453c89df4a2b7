#include "common/json.h"
#include "common/schema/node.h"
#include "common/text.h"

enum {
    MAX_POINTER = 400
};

bool schema_fail_at(struct error *error, const struct json_place *place, const char *format, ...)
{
    struct buf pointer = BUF_INIT(MAX_POINTER);
    va_list arguments;

    if (!error)
        return false;
    va_start(arguments, format);
    char *cause = xvasprintf(format, arguments);
    va_end(arguments);

    json_pointer_append_place(&pointer, place);
    char *shown = text_to_utf8(buf_text(&pointer), pointer.length);

    error_set(error, "%s%s%s%s", shown, pointer.overflowed ? "..." : "", place ? ": " : "", cause);
    buf_free(&pointer);
    free(shown);
    free(cause);
    return false;
}
