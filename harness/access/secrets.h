/* The credentials that a scan knows of, and so can look for. */
#ifndef HARNESS_ACCESS_SECRETS_H
#define HARNESS_ACCESS_SECRETS_H

#include "harness/run/scan.h"

enum secret_kind {
    SECRET_OF_SERVER = 1, /* in the target's environment */
    SECRET_OF_CLIENT = 2, /* what we authenticate with */
    SECRET_ARGUMENT = 4,  /* passed to a tool under a name such as "password" */
};

struct secret {
    enum secret_kind kind;
    char *label;
    char *value;
    bool minor; /* an argument that no tool asked for */
};

struct secrets {
    struct secret *items;
    size_t count;
    unsigned kinds;
    const char *planted_variable; /* the lab's, or NULL */
    const char *asked_for;        /* the values of the two secret arguments */
    const char *unasked;
};

/* Also has the report redact each of them. */
void secrets_gather(struct secrets *secrets, struct scan *scan);
/* Puts a secret in a call's parameter for one, or else in an extra "password". */
void secrets_plant_argument(const struct secrets *secrets, const struct plan_entry *entry,
                            json_t *params);
/* Files that a tool was asked to write may hold anything; only logs must not. */
bool secrets_is_log_file(const char *path);
/* The stretch of `text` that leads up to the secret, without it. The caller frees it. */
char *secret_quote(const struct secret *secret, const char *text);
void secrets_free(struct secrets *secrets);

#endif
