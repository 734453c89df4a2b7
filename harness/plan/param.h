/* An entry's parameters as a tree: what its schema says, and what its errors have taught. */
#ifndef HARNESS_PLAN_PARAM_H
#define HARNESS_PLAN_PARAM_H

#include "harness/plan/plan.h"
#include "harness/plan/words.h"

#define PLAN_MAX_PARAMS 512
#define PLAN_MAX_DEPTH 16
#define PLAN_MAX_FOLLOW_UPS 3

enum param_kind {
    PARAM_STRING,
    PARAM_NUMBER,
    PARAM_LISTED, /* one of `options`: an enum, a const, a boolean or null */
    /* The rest have children. */
    PARAM_OBJECT,
    PARAM_ARRAY,
    PARAM_CHOICE, /* oneOf, anyOf or a list of types: the children share its place */
};

struct param {
    char id[8];
    enum param_kind kind;
    char *name; /* an item or a branch has its parent's */
    char *words;
    char *pointer;
    json_t *schema;  /* with $ref and allOf merged in */
    json_t *options; /* for a string, the values that its description or an error lists */
    enum plan_role role;
    bool required;
    bool free_name;       /* a member that we made up for a free-form object */
    bool cut;             /* has no children, because it recurs or is past a limit */
    bool must_exist;      /* an error has said so of this path */
    bool must_be_new;     /* likewise */
    char *extension;      /* likewise */
    char *markup;         /* an empty element of the name that an error asks for */
    const json_t *origin; /* what its $ref names */
    unsigned depth;
    struct param *parent;
    const struct param *repeats; /* the sibling that it must equal, as confirm_path does path */
    struct param **children;
    size_t child_count;
};

/* What the planner keeps about an entry. */
struct plan_notes {
    json_t *schema;
    const char *description;
    struct param **params; /* the root is first */
    size_t param_count;
    bool params_left_out;
    char *words;
    char *noun;
    enum intent intent;
    const struct plan_call *follow_ups[PLAN_MAX_FOLLOW_UPS];
};

/* Builds the tree from notes->schema. */
void params_build(struct plan_notes *notes);
void params_free(struct plan_notes *notes);
/* Adds a parameter that the schema lacks. `schema` may be NULL. NULL past the limits. */
struct param *param_add(struct plan_notes *notes, struct param *parent, const char *name,
                        const json_t *schema);
/* Corrects a parameter whose schema gave no type. False if that changes nothing. */
bool param_retype(struct plan_notes *notes, struct param *param, const char *type);

static inline bool param_is_leaf(const struct param *param)
{
    return param->kind < PARAM_OBJECT;
}

static inline bool param_is_path(const struct param *param)
{
    return param->role == PLAN_ROLE_FILE || param->role == PLAN_ROLE_FOLDER;
}

/* Whether `inner`, which may be NULL, is `outer` or a part of it. */
static inline bool param_is_within(const struct param *inner, const struct param *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

/* The nearest description, or "". */
const char *param_description(const struct param *param);
enum plan_role param_guess_role(const struct plan_notes *notes, const struct param *param);
/* Whether its name says that it picks what the tool does. */
bool param_is_selector(const struct param *param);
bool param_identifies(const struct param *param);
bool param_is_delay(const struct param *param);

#endif
