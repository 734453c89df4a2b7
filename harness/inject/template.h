/* Payload templates: text with {variable:argument|filter|filter} in it. A brace that does not
 * start that form is ordinary text, so ${IFS} and {{7*7}} need no escape. */
#ifndef HARNESS_INJECT_TEMPLATE_H
#define HARNESS_INJECT_TEMPLATE_H

#include "common/buf.h"
#include "common/error.h"
#include "common/strlist.h"
#include "harness/inject/source.h"

#define TEMPLATE_LIMIT (64 * KIB)

/* What the variables of some templates imply for the cases that use them. */
struct template_traits {
    bool shared;
    bool findable;
    bool (*applies)(const struct plan_slot *slot);
};

struct text_template;

/* `each` is what {each} stands for, or NULL. It must outlive the result. */
struct text_template *template_parse(const char *text, struct text_template *each,
                                     struct error *error);
void template_free(struct text_template *form);
bool template_uses_each(const struct text_template *form);
/* Appends the text with {each} spelled out, and "{name}: meaning" lines to `glossary`. */
void template_describe(const struct text_template *form, struct buf *out, struct strlist *glossary);

/* Chooses each variable's source for this scan. Returns NULL, or what the user must set up. */
const char *template_bind(struct text_template *form, const struct scan *scan,
                          struct template_traits *traits);
/* Appends the value of a bound template. */
bool template_expand(const struct text_template *form, const struct inject_case *c, struct buf *out,
                     struct error *error);
/* Removes what expanding planted: what is findable, or else the rest. */
void template_remove(const struct text_template *form, const struct inject_case *c, bool findable);

#endif
