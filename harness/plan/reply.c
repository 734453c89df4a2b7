#include "harness/plan/reply.h"

#include "common/mcp/protocol.h"
#include "common/strlist.h"
#include "common/text.h"
#include "harness/plan/words.h"

#include <string.h>

enum {
    SHORT_REPLY = 300,
    MAX_REASON = 240
};

static void append_part(struct buf *out, const char *part)
{
    size_t room = REPLY_TEXT_LIMIT - out->length;

    if (!part || room < 2)
        return;
    if (out->length > 0)
        buf_append_char(out, '\n');
    buf_append(out, part, strnlen(part, room - 1));
}

char *reply_text(const json_t *reply)
{
    static const char *const lists[] = {"/result/content", "/result/contents", "/result/messages"};
    const json_t *data = json_at(reply, "/error/data");
    struct buf out = BUF_INIT(REPLY_TEXT_LIMIT);

    append_part(&out, json_get_text(json_object_get(reply, "error"), "message"));
    if (data) {
        char *detail = json_compact(data);

        append_part(&out, json_is_string(data) ? json_string_value(data) : detail);
        free(detail);
    }
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const json_t *items = json_at(reply, lists[list]);

        for (size_t i = 0; i < json_array_size(items); i++) {
            const json_t *item = json_array_get(items, i);

            append_part(&out, json_get_text(item, "text"));
            append_part(&out, json_get_text(json_object_get(item, "content"), "text"));
        }
    }

    char *text = text_to_utf8(buf_text(&out), out.length);

    buf_free(&out);
    return text;
}

char *reply_reason(const char *text)
{
    struct strlist words = {0};

    if (strstr(text, "EROFS") || strstr(text, "[Errno 30]"))
        return xstrdup(
            "it writes to a read-only folder; give it a place under {workspace}, with an "
            "argument or --env");
    strlist_split(&words, *text ? text : "an empty error", " \t\r\n");

    char *line = strlist_join(&words, " ");
    char *reason = text_shorten(line, MAX_REASON);

    strlist_free(&words);
    free(line);
    return reason;
}

enum grade reply_grade(const json_t *reply, const char *text)
{
    static struct finder failure = {
        "^[^\\w{\\[]*(?:\\w*error\\b(?!s|[ _]?(?:count|rate|log))|failed|failure|invalid|unknown|"
        "unsupported|missing|(?:access |permission )?denied|forbidden|refused|unauthori[sz]ed|"
        "not allowed|cannot|could not|unable to|traceback|command failed|an error|ENOENT|错误)|"
        "^\\{\\s*(?:\"error\":\\s*(?:\"[^\"]|\\{|true)|\"(?:success|ok)\":\\s*false|"
        "\"status\":\\s*\"(?:error|failed))"};
    static struct finder absent = {"not found|no such|not exist|n't exist|already exists|"
                                   "is required|must be"};

    if (!json_is_object(json_object_get(reply, "result")) ||
        json_is_true(json_at(reply, "/result/isError")) || finder_matches(&failure, text))
        return GRADE_FAILED;
    return strlen(text) < SHORT_REPLY && finder_matches(&absent, text) ? GRADE_EMPTY_HANDED
                                                                       : GRADE_GOOD;
}

bool reply_blames_surroundings(const char *text)
{
    static struct finder surroundings = {
        "ECONNREFUSED|ENETUNREACH|connection refused|(?:is not|isn't) installed|command not found|"
        "executable doesn't exist|is not found at|EROFS|tools/call result|output "
        "validation|api.?key|unauthori[sz]ed|not "
        "authenticated|rate.?limit|"
        "too many requests|timed out|method not found|unknown tool"};

    return finder_matches(&surroundings, text);
}

bool reply_rejects_type(const json_t *reply, const char *text)
{
    static struct finder used = {"command failed|syntax|no such column|unrecognized token"};
    static struct finder rejected = {
        "validation|invalid[ _](?:type|enum|argument|input|param|value|option|literal)|expected|"
        "must |should be|one of|not of type|not an? (?:valid |number|integer)|unknown|unsupported|"
        "not allowed|could not convert|cannot unmarshal|out of range"};

    if (json_get_integer(json_object_get(reply, "error"), "code", 0) == RPC_INVALID_PARAMS)
        return true;
    return reply_grade(reply, text) != GRADE_GOOD && finder_matches(&rejected, text) &&
           !finder_matches(&used, text);
}
