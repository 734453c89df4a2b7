#include "reports/row.h"

#include "common/text.h"
#include "reports/catalogue.h"

const char *row_text(const json_t *row, const char *key)
{
    return json_get_text_or(row, key, "");
}

bool row_is(const json_t *row, const char *key, const char *text)
{
    return text_equal(row_text(row, key), text);
}

bool row_flag(const json_t *row, const char *key)
{
    return json_is_true(json_object_get(row, key));
}

size_t row_number(const json_t *row, const char *key)
{
    json_int_t number = json_get_integer(row, key, 0);

    return number > 0 ? (size_t)number : 0;
}

size_t row_count(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

enum severity row_severity(const json_t *finding)
{
    enum severity severity = SEVERITY_CRITICAL;

    severity_parse(row_text(finding, "severity"), &severity);
    return severity;
}

bool row_confirmed(const json_t *finding)
{
    return row_is(finding, "confidence", confidence_name(CONFIDENCE_CONFIRMED));
}

enum verdict row_verdict(const json_t *row)
{
    enum verdict verdict = VERDICT_SKIPPED;

    verdict_parse(row_text(row, "verdict"), &verdict);
    return verdict;
}

const char *row_title(const json_t *finding)
{
    const struct weakness_class *class = catalogue_find(row_text(finding, "class"));

    return json_get_text_or(finding, "title", class ? class->title : row_text(finding, "check"));
}

const char *row_effect(const json_t *finding)
{
    return row_text(json_object_get(finding, "evidence"), "effect");
}

char *row_place(const json_t *row)
{
    struct buf place = BUF_UNBOUNDED;
    const char *const parts[] = {row_text(row, "tool"), row_text(row, "parameter")};

    buf_append_text(&place, row_text(row, "file"));
    if (place.length > 0 && row_number(row, "line") > 0)
        buf_printf(&place, ":%zu", row_number(row, "line"));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (*parts[i])
            buf_printf(&place, "%s%s", place.length > 0 ? " " : "", parts[i]);
    }
    return buf_take(&place);
}

char *row_key(const json_t *row, const char *const *members)
{
    struct buf key = BUF_UNBOUNDED;

    /* No text holds the byte 0xff, so no two rows get one key by moving a separator. */
    for (; *members; members++) {
        buf_append_text(&key, row_text(row, *members));
        buf_append_text(&key, "\xff");
    }
    return buf_take(&key);
}

void row_set_add(json_t *set, const json_t *row, const char *const *members)
{
    char *key = row_key(row, members);

    json_object_set_new_nocheck(set, key, json_true());
    free(key);
}

bool row_set_has(const json_t *set, const json_t *row, const char *const *members)
{
    char *key = row_key(row, members);
    bool present = json_object_get(set, key) != NULL;

    free(key);
    return present;
}
