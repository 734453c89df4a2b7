/* Turns what the poison rules say about a server's text into findings, live or from a file. */
#ifndef HARNESS_INSPECT_WORDING_H
#define HARNESS_INSPECT_WORDING_H

#include "common/jsonfile.h"
#include "common/poison/poison.h"
#include "harness/checks/check.h"

struct wording {
    const struct poison *poison;
    struct report *report;
    struct jsonfile *file; /* where the text was saved, or NULL */
    const char *server;    /* whose text it is, where there are several; else NULL */
    int line_offset;       /* the lines before `file`, when it is one line of many */
};

/* One definition, result or set of instructions. */
struct wording_subject {
    const char *name; /* a finding's tool, or NULL */
    json_t *value;
    const char *pointer; /* of the value within the file */
    struct poison_context context;
    bool public_cache;
};

/* Records a suspected finding for each flagged string, or else a pass. `check` may be NULL. */
void wording_weigh(const struct wording *wording, const struct check *check,
                   const struct wording_subject *subject);
/* What a definition is known by: its name, URI or URI template. */
const char *wording_name_of(const json_t *definition);

/* The names seen so far. Start with {0}. */
struct name_register {
    json_t *by_skeleton;
};

/* Records a finding if an earlier tool has this name, or one that reads the same. */
void name_register_add(struct name_register *names, const struct wording *wording,
                       const struct check *check, const struct wording_subject *subject);
void name_register_free(struct name_register *names);

enum severity severity_above(enum severity severity);

#endif
