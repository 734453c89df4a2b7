#include "harness/inject/template.h"

#include "common/text.h"
#include "harness/inject/filters.h"
#include "harness/inject/registry.h"

#include <string.h>

#define MAX_FILTERS 4
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* Literal text, or a reference: to a variable, or to the template of {each}. */
struct part {
    char *text; /* as written */
    char *name; /* NULL for literal text */
    char *argument;
    struct offer offer;
    struct text_template *each;
    const struct filter *filters[MAX_FILTERS];
    size_t filter_count;
};

struct text_template {
    struct part *parts;
    size_t count;
};

/* The length of the reference that starts here, or 0. */
static size_t reference_length(const char *text)
{
    if (text[0] != '{' || text[1] < 'a' || text[1] > 'z')
        return 0;

    size_t length = 1 + strspn(text + 1, NAME_CHARACTERS);

    if (text[length] == ':' || text[length] == '|')
        length += strcspn(text + length, "{} \n");
    return text[length] == '}' ? length + 1 : 0;
}

static bool add_filter(struct part *part, const char *name, size_t length, struct error *error)
{
    if (part->filter_count == MAX_FILTERS)
        return fail(error, "%s has more than %d filters", part->text, MAX_FILTERS);
    for (const struct filter *filter = inject_filters; filter->name; filter++) {
        if (strlen(filter->name) == length && strncmp(filter->name, name, length) == 0) {
            part->filters[part->filter_count++] = filter;
            return true;
        }
    }
    return fail(error, "there is no filter \"%.*s\"; `mcp-assay list --vocabulary` shows them all",
                (int)length, name);
}

static bool parse_reference(struct part *part, struct text_template *each, struct error *error)
{
    const char *cursor = part->text + 1;

    part->name = xstrndup(cursor, strspn(cursor, NAME_CHARACTERS));
    cursor += strlen(part->name);
    cursor += *cursor == ':';
    part->argument = xstrndup(cursor, strcspn(cursor, "|}"));
    for (cursor += strlen(part->argument); *cursor == '|'; cursor += strcspn(cursor, "|}")) {
        cursor++;
        if (!add_filter(part, cursor, strcspn(cursor, "|}"), error))
            return false;
    }
    if (!text_equal(part->name, "each"))
        return registry_find(NAME_VARIABLE, part->name, part->argument, &part->offer, error);
    if (!each || *part->argument)
        return fail(error, "{each} takes no argument, and needs an \"each\" list beside it");
    part->each = each;
    return true;
}

struct text_template *template_parse(const char *text, struct text_template *each,
                                     struct error *error)
{
    struct text_template *form = xcalloc(1, sizeof(*form));

    while (*text) {
        struct part *part = ARRAY_PUSH(form->parts, form->count);
        size_t reference = reference_length(text);
        size_t length = reference;

        while (!reference && text[length] && !reference_length(text + length))
            length++;
        part->text = xstrndup(text, length);
        text += length;
        if (reference && !parse_reference(part, each, error)) {
            template_free(form);
            return NULL;
        }
    }
    return form;
}

void template_free(struct text_template *form)
{
    if (!form)
        return;
    for (size_t i = 0; i < form->count; i++) {
        free(form->parts[i].text);
        free(form->parts[i].name);
        free(form->parts[i].argument);
    }
    free(form->parts);
    free(form);
}

bool template_uses_each(const struct text_template *form)
{
    for (size_t i = 0; i < form->count; i++) {
        if (form->parts[i].each)
            return true;
    }
    return false;
}

static void define(struct strlist *glossary, char *line)
{
    if (glossary)
        strlist_add_unique(glossary, line);
    free(line);
}

void template_describe(const struct text_template *form, struct buf *out, struct strlist *glossary)
{
    for (size_t at = 0; at < form->count; at++) {
        const struct part *part = &form->parts[at];

        if (part->each) {
            template_describe(part->each, out, glossary);
            if (part->filter_count > 0) {
                bool closed = text_ends_with(buf_text(out), "}");

                buf_truncate(out, out->length - closed);
                buf_append_text(out, part->text + strlen("{each"));
            }
        } else {
            buf_append_text(out, part->text);
        }
        if (part->offer.variable)
            define(glossary, xasprintf("{%s}: %s", part->name, part->offer.variable->meaning));
        for (size_t i = 0; i < part->filter_count; i++)
            define(glossary,
                   xasprintf("|%s: %s", part->filters[i]->name, part->filters[i]->meaning));
    }
}

const char *template_bind(struct text_template *form, const struct scan *scan,
                          struct template_traits *traits)
{
    const char *missing = NULL;

    for (size_t i = 0; !missing && i < form->count; i++) {
        struct part *part = &form->parts[i];

        if (part->each)
            missing = template_bind(part->each, scan, traits);
        else if (part->name)
            missing =
                registry_choose(NAME_VARIABLE, part->name, part->argument, scan, &part->offer);
        if (!missing && part->offer.variable) {
            traits->shared |= part->offer.variable->shared;
            traits->findable |= part->offer.variable->findable;
            if (part->offer.variable->applies)
                traits->applies = part->offer.variable->applies;
        }
    }
    return missing;
}

static bool expand_reference(const struct part *part, const struct inject_case *c, struct buf *out,
                             struct error *error)
{
    size_t start = out->length;

    if (part->each ? !template_expand(part->each, c, out, error)
                   : !part->offer.variable->expand(c, part->argument, out, error))
        return false;
    for (size_t i = 0; i < part->filter_count; i++) {
        char *filtered = part->filters[i]->apply(buf_text(out) + start, c->scan);

        buf_truncate(out, start);
        buf_append_text(out, filtered);
        free(filtered);
    }
    return true;
}

bool template_expand(const struct text_template *form, const struct inject_case *c, struct buf *out,
                     struct error *error)
{
    for (size_t i = 0; i < form->count; i++) {
        if (!form->parts[i].name)
            buf_append_text(out, form->parts[i].text);
        else if (!expand_reference(&form->parts[i], c, out, error))
            return false;
    }
    return !out->overflowed || fail(error, "a payload is longer than %zu bytes", out->limit);
}

void template_remove(const struct text_template *form, const struct inject_case *c, bool findable)
{
    for (size_t i = 0; i < form->count; i++) {
        const struct inject_variable *variable = form->parts[i].offer.variable;

        if (form->parts[i].each)
            template_remove(form->parts[i].each, c, findable);
        else if (variable && variable->remove && variable->findable == findable)
            variable->remove(c, form->parts[i].argument);
    }
}
