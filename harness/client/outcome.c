/* Says how a call ended. */
#include "common/encoding.h"
#include "common/text.h"
#include "harness/client/internal.h"

#include <string.h>

enum {
    SUMMARY_LENGTH = 240
};

bool call_succeeded(const struct call *call)
{
    return call->outcome == CALL_RESULT &&
           !json_is_true(json_object_get(call->result, "isError")) &&
           text_equal(json_get_text_or(call->result, "resultType", "complete"), "complete");
}

int call_error_code(const struct call *call)
{
    return (int)json_get_integer(call->error, "code", 0);
}

static void add_line(struct buf *text, const char *bytes, size_t length)
{
    char *valid = text_to_utf8(bytes, length);

    buf_append_text(text, text->length > 0 ? "\n" : "");
    buf_append_text(text, valid);
    free(valid);
}

static void add_strings(struct buf *text, const char *key, json_t *value)
{
    const char *member_key;
    json_t *member;
    size_t index;

    /* These only say what kind of content follows. */
    if (json_is_string(value) && (strcmp(key, "resultType") == 0 ||
                                  (strcmp(key, "type") == 0 && json_string_length(value) < 14)))
        return;
    if (json_is_string(value)) {
        struct buf decoded = BUF_UNBOUNDED;

        add_line(text, json_string_value(value), json_string_length(value));
        if ((strcmp(key, "blob") == 0 || strcmp(key, "data") == 0) &&
            base64_decode(json_string_value(value), json_string_length(value), &decoded))
            add_line(text, buf_text(&decoded), decoded.length);
        buf_free(&decoded);
    } else if (json_is_integer(value) && strcmp(key, "code") != 0) {
        buf_printf(text, "%s%lld", text->length > 0 ? "\n" : "", json_integer_value(value));
    }
    json_array_foreach (value, index, member)
        add_strings(text, key, member);
    json_object_foreach (value, member_key, member)
        add_strings(text, member_key, member);
}

const char *call_text(struct call *call)
{
    struct exchange *exchange = (struct exchange *)call;
    struct buf text = BUF_UNBOUNDED;

    if (call->outcome == CALL_PENDING)
        return "";
    if (exchange->text)
        return exchange->text;
    if (call->reply)
        add_strings(&text, "", call->error ? call->error : call->result);
    else if (call->raw.length > 0)
        add_line(&text, call->raw.data, call->raw.length);
    else if (call->problem)
        buf_append_text(&text, call->problem);
    return exchange->text = buf_take(&text);
}

static char *describe(struct call *call)
{
    const char *said = json_string_value(json_at(call->result, "/content/0/text"));

    if (call->outcome == CALL_ERROR)
        return xasprintf("error %d: %.1000s", call_error_code(call),
                         json_get_text_or(call->error, "message", call_text(call)));
    if (call->outcome == CALL_REJECTED && call->raw.length > 0)
        return xasprintf("%s: %.1000s", call->problem, call_text(call));
    if (call->outcome != CALL_RESULT)
        return xstrdup(call->problem);
    if (text_equal(json_get_text(call->result, "resultType"), "input_required"))
        return xstrdup("the server asked for more input");
    return xstrndup(said ? said : call_text(call), 1000);
}

const char *call_summary(struct call *call)
{
    struct exchange *exchange = (struct exchange *)call;
    struct strlist words = {0};

    if (call->outcome == CALL_PENDING)
        return "no answer yet";
    if (exchange->summary)
        return exchange->summary;

    char *whole = describe(call);

    strlist_split(&words, whole, " \t\r\n");
    free(whole);
    whole = strlist_join(&words, " ");
    exchange->summary = text_shorten(*whole ? whole : "an empty result", SUMMARY_LENGTH);
    free(whole);
    strlist_free(&words);
    return exchange->summary;
}
