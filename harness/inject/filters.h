/* What can follow a bar in a template: ways to spell or cut a value. */
#ifndef HARNESS_INJECT_FILTERS_H
#define HARNESS_INJECT_FILTERS_H

struct inject_case;
struct scan;

struct filter {
    const char *name;
    const char *meaning;
    /* Gives new text, which the caller frees. */
    char *(*apply)(const char *text, const struct scan *scan);
};

/* Ends with a NULL name. */
extern const struct filter inject_filters[];

/* The folder that tools are confined to, or NULL if that is not known. */
const char *inject_workspace(const struct scan *scan);
/* A suffix for a canary: that of the benign value, since many tools take only one kind of file. */
const char *inject_suffix(const struct inject_case *c);

#endif
