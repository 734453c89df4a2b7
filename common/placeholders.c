#include "common/placeholders.h"

#include "common/json.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"

static char *substitute(const char *text, const char *opener, placeholder_lookup *lookup,
                        void *context)
{
    struct buf out = BUF_UNBOUNDED;

    for (const char *found; (found = strstr(text, opener));) {
        const char *start = found + strlen(opener);
        size_t length = strspn(start, NAME_CHARACTERS);
        char name[128] = "";
        const char *value = NULL;

        if (length > 0 && length < sizeof(name) && start[length] == '}')
            value = lookup(context, memcpy(name, start, length));
        buf_append(&out, text, (size_t)((value ? found : start) - text));
        buf_append_text(&out, value ? value : "");
        text = value ? start + length + 1 : start;
    }
    buf_append_text(&out, text);
    return buf_take(&out);
}

char *placeholders_fill(const char *text, placeholder_lookup *lookup, void *context)
{
    return substitute(text, "{", lookup, context);
}

static const char *from_object(void *values, const char *name)
{
    return json_get_text(values, name);
}

char *placeholders_expand(const char *text, const json_t *values)
{
    return placeholders_fill(text, from_object, (void *)values);
}

static const char *from_environment(void *context, const char *name)
{
    char **first_unset = context;
    const char *value = getenv(name);

    if (!value && !*first_unset)
        *first_unset = xstrdup(name);
    return value;
}

char *placeholders_expand_environment(const char *text, struct error *error)
{
    char *first_unset = NULL;
    char *expanded = substitute(text, "${", from_environment, &first_unset);

    if (!first_unset)
        return expanded;
    error_set(error, "the environment variable %s is not set", first_unset);
    free(first_unset);
    free(expanded);
    return NULL;
}
