#include "common/strlist.h"

#include "common/buf.h"

#include <stdint.h>
#include <string.h>

void strlist_add_owned(struct strlist *list, char *text)
{
    list->items = array_grow(list->items, list->count + 1, sizeof(*list->items));
    list->items[list->count++] = text;
}

void strlist_add(struct strlist *list, const char *text)
{
    strlist_add_owned(list, xstrdup(text));
}

void strlist_addf(struct strlist *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    strlist_add_owned(list, xvasprintf(format, arguments));
    va_end(arguments);
}

void strlist_extend(struct strlist *list, char *const *texts)
{
    for (; texts && *texts; texts++)
        strlist_add(list, *texts);
}

void strlist_add_all(struct strlist *list, ...)
{
    va_list texts;

    va_start(texts, list);
    for (const char *text; (text = va_arg(texts, const char *));)
        strlist_add(list, text);
    va_end(texts);
}

bool strlist_contains(const struct strlist *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0)
            return true;
    }
    return false;
}

void strlist_add_unique(struct strlist *list, const char *text)
{
    if (!strlist_contains(list, text))
        strlist_add(list, text);
}

void strlist_split(struct strlist *list, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);

        strlist_add_owned(list, xstrndup(text, length));
        text += length;
    }
}

char *strlist_join(const struct strlist *list, const char *separator)
{
    struct buf joined = BUF_UNBOUNDED;

    for (size_t i = 0; i < list->count; i++) {
        buf_append_text(&joined, i > 0 ? separator : "");
        buf_append_text(&joined, list->items[i]);
    }
    return buf_take(&joined);
}

static int compare(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void strlist_sort(struct strlist *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(*list->items), compare);
}

void strlist_free(struct strlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){0};
}
