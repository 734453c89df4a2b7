/* What payloads can name and what can prove them. harness/inject/sources/NAME.c defines
 * `const struct inject_source source_NAME`, and the build finds it by its file name.
 *
 * Several sources may offer one name: {file} is a fresh canary in the lab, and the user's planted
 * one in a deployment. The first that this scan can use is taken. A payload is sent when all of its
 * variables and at least one of its kinds of evidence can be used. */
#ifndef HARNESS_INJECT_SOURCE_H
#define HARNESS_INJECT_SOURCE_H

#include <jansson.h>
#include <stdbool.h>

struct buf;
struct effect;
struct error;
struct plan_slot;
struct scan;
struct site;

/* One payload in one slot. */
struct inject_case {
    struct scan *scan;
    const char *id;          /* the case id, under which witnesses store effects */
    const char *benign;      /* the slot's value in the benign call */
    const struct site *site; /* how the slot was seen to fetch, or NULL */
    const struct plan_slot *slot;
};

/* `{name}` or `{name:argument}` in a payload; `argument` is "" when there is none. */
struct inject_variable {
    const char *name;
    const char *meaning; /* for `explain` */
    /* Checks the argument when the file is loaded. NULL: the variable takes none. */
    bool (*accepts)(const char *argument, struct error *error);
    /* Appends the value, planting what it names. May be called several times for one case, and
     * must then give the same value. It runs for every case: keep it cheap. */
    bool (*expand)(const struct inject_case *c, const char *argument, struct buf *out,
                   struct error *error);
    /* The value is the same for all cases, so each case that uses it runs alone. */
    bool shared;
    /* The target could come upon what it plants without the payload, by walking a folder. An effect
     * then counts only if a twin call without the payload has none. */
    bool findable;
    /* Optional. Removes what `expand` planted: after the reply if it is findable, else once no more
     * effects are expected. */
    void (*remove)(const struct inject_case *c, const char *argument);
    /* Optional. A payload with this variable goes only into the slots for which it holds. */
    bool (*applies)(const struct plan_slot *slot);
};

enum inject_proof {
    PROOF_NONE,
    PROOF_SUSPECTED,
    PROOF_CONFIRMED
};

/* What came back, and what came back for the benign call ("" if that got no reply). */
struct inject_reply {
    const char *text; /* as call_text() gives it */
    const char *control;
    const json_t *request; /* as sent */
};

/* `kind` or `kind:argument` in a check's "evidence" list. The argument is a template too, and is
 * expanded for the case. Either test may be NULL; one that finds proof appends a sentence about
 * what was seen to `observed`. */
struct inject_evidence {
    const char *name;
    const char *meaning;
    /* Checks the unexpanded argument when the file is loaded. NULL: the kind takes none. */
    bool (*accepts)(const char *argument, struct error *error);
    enum inject_proof (*in_reply)(const struct inject_case *c, const char *argument,
                                  const struct inject_reply *reply, struct buf *observed);
    /* Called for each effect that is stored under the case's id. */
    enum inject_proof (*in_effect)(const struct inject_case *c, const char *argument,
                                   const struct effect *effect, struct buf *observed);
};

/* The heads of functions for `expand`, `in_reply` and `in_effect`; few use every parameter. */
#define MAYBE_UNUSED __attribute__((unused))
#define INJECT_CASE_PARAMETERS                                                                     \
    MAYBE_UNUSED const struct inject_case *c, MAYBE_UNUSED const char *argument
#define INJECT_EXPANDER(name)                                                                      \
    static bool name(INJECT_CASE_PARAMETERS, struct buf *out, MAYBE_UNUSED struct error *error)
#define INJECT_REPLY_TEST(name)                                                                    \
    static enum inject_proof name(INJECT_CASE_PARAMETERS, const struct inject_reply *reply,        \
                                  struct buf *observed)
#define INJECT_EFFECT_TEST(name)                                                                   \
    static enum inject_proof name(INJECT_CASE_PARAMETERS, const struct effect *effect,             \
                                  struct buf *observed)

struct inject_source {
    /* Both end with an entry whose name is NULL; either may be NULL. */
    const struct inject_variable *variables;
    const struct inject_evidence *evidence;
    /* Optional. NULL if this scan can use the variable or kind `name`; otherwise what the user
     * must set up, which becomes the reason of a skipped result. */
    const char *(*missing)(const struct scan *scan, const char *name, const char *argument);
    /* Optional. Refuses a payload, as written in a check file, that could do harm. */
    bool (*vet)(const char *payload, struct error *error);
};

#endif
