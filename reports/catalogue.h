/* The classes of weakness and their published advisories, read from reports/catalogue.json. */
#ifndef REPORTS_CATALOGUE_H
#define REPORTS_CATALOGUE_H

#include <jansson.h>
#include <stddef.h>

struct weakness_class {
    const char *name; /* "path-traversal" */
    const char *title;
    const char *summary; /* what goes wrong, in a sentence or two */
    const char *fix;
    json_t *cwe;        /* ["CWE-22", ...], the default first */
    json_t *owasp;      /* ["MCP05", ...] */
    json_t *advisories; /* [{"id", "product", "cause", "fixed_in"?}, ...] */
};

/* The classes in the order that reports show them; NULL past the last. */
const struct weakness_class *catalogue_at(size_t index);
/* NULL if there is no such class. */
const struct weakness_class *catalogue_find(const char *name);
/* The class of a check id, "CLASS/NAME", or NULL. */
const struct weakness_class *catalogue_class_of(const char *check);
/* The title of an entry of the OWASP MCP Top 10, or NULL. */
const char *catalogue_owasp_title(const char *id);

#endif
