#include "harness/plan/uri_template.h"

#include "common/encoding.h"
#include "common/strlist.h"
#include "common/text.h"

#include <string.h>

struct expression {
    const char *start;
    const char *end; /* past the closing brace */
    char sign;       /* or NUL */
    struct strlist names;
};

static bool next_expression(const char *text, struct expression *expression)
{
    const char *open = strchr(text, '{');
    const char *close = open ? strchr(open, '}') : NULL;

    if (!close)
        return false;
    *expression = (struct expression){open++, close + 1};
    if (strchr("+#./;?&", *open))
        expression->sign = *open++;

    char *list = xstrndup(open, (size_t)(close - open));

    strlist_split(&expression->names, list, ",");
    for (size_t i = 0; i < expression->names.count; i++)
        expression->names.items[i][strcspn(expression->names.items[i], "*:")] = '\0';
    free(list);
    return true;
}

static bool is_query(const struct expression *expression)
{
    return expression->sign == '?' || expression->sign == '&';
}

json_t *uri_template_schema(const char *template)
{
    json_t *properties = json_object();
    struct expression expression;

    for (; next_expression(template, &expression); template = expression.end) {
        for (size_t i = 0; i < expression.names.count; i++)
            json_object_set_new(
                properties, expression.names.items[i],
                json_pack("{s:s,s:b}", "type", "string", "required", !is_query(&expression)));
        strlist_free(&expression.names);
    }
    return json_pack("{s:o,s:b}", "properties", properties, "additionalProperties", false);
}

static void append_lead(struct buf *uri, const struct expression *expression, const char *name,
                        bool first)
{
    char sign = expression->sign;

    if (!first && (!sign || sign == '+' || sign == '#'))
        buf_append_char(uri, ',');
    else if (sign && sign != '+')
        buf_append_char(uri, !first && sign == '?' ? '&' : sign);
    if (is_query(expression) || sign == ';')
        buf_printf(uri, "%s=", name);
}

json_t *uri_template_expand(const char *template, const json_t *values, const char *special,
                            bool raw)
{
    struct buf uri = BUF_UNBOUNDED;
    struct expression expression;

    for (; next_expression(template, &expression); template = expression.end) {
        bool reserved = expression.sign == '+' || expression.sign == '#';
        size_t written = 0;

        buf_append(&uri, template, (size_t)(expression.start - template));
        for (size_t i = 0; i < expression.names.count; i++) {
            const char *name = expression.names.items[i];
            const char *value = json_get_text(values, name);

            if (!value)
                continue;

            char *encoded = percent_encode(value);

            append_lead(&uri, &expression, name, written++ == 0);
            buf_append_text(&uri, (text_equal(name, special) ? raw : reserved) ? value : encoded);
            free(encoded);
        }
        strlist_free(&expression.names);
    }
    buf_append_text(&uri, template);

    json_t *result = json_stringn_nocheck(buf_text(&uri), uri.length);

    buf_free(&uri);
    return result;
}
