/* A benign call as choices over the parameter tree, and the search for choices that work. */
#ifndef HARNESS_PLAN_CALL_H
#define HARNESS_PLAN_CALL_H

#include "harness/plan/param.h"
#include "harness/plan/reply.h"

/* Every object here is keyed by param->id. */
struct choices {
    json_t *present; /* the optional parameters that are sent; for a choice, its branch's number */
    json_t *values;  /* for each leaf, a value or a recipe for a fresh one */
    json_t *sent;    /* for each leaf, what went out the last time */
};

struct plan_search {
    struct choices now;
    struct choices best; /* what the call falls back to if nothing works */
    enum grade grade;    /* of `best` */
    json_t *tried;       /* for each leaf, its values so far */
    json_t *spent;       /* leaves with nothing left to try */
    json_t *hints;       /* values that errors have suggested */
    char *last_reply;
    const struct param *pinned;  /* what makes this variant: the search leaves it alone */
    const struct param *tested;  /* the optional parameter whose control it is */
    const struct param *changed; /* for the attempt under way */
    bool blamed;                 /* because the error was about it */
    bool silent;                 /* the last attempt got no reply */
    bool learned;                /* the last error taught something */
    bool worked_once;
    bool stalled_once;
    bool may_ask; /* a form came up while it was in flight */
    enum intent intent;
    unsigned attempts; /* left */
};

/* One thing to put in place of the benign values. */
struct override {
    const struct param *param;
    json_t *value;
    bool as_key;
    bool raw; /* in a URI, without percent-encoding */
};

/* Adds a call to the entry. With `like`, it starts from that call's choices. */
struct plan_call *call_new(struct plan_entry *entry, const struct plan_call *like,
                           const char *label);
void call_release(struct plan_call *call);
void choices_copy(struct choices *to, const struct choices *from);

/* Makes the parameter part of the call, with all that leads to it. */
void call_include(const struct plan_call *call, const struct param *param);
bool call_has(const struct plan_call *call, const struct param *param);
/* False if it lies in another branch than the call has taken. */
bool call_could_have(const struct plan_call *call, const struct param *param);
const struct param *call_branch(const struct plan_call *call, const struct param *choice);
void call_choose(const struct plan_call *call, const struct param *leaf, json_t *value);
/* What the user gave for it, or NULL. */
json_t *call_given(const struct plan_call *call, const struct param *param);

/* New arguments. `override` may be NULL; `sent`, if not NULL, gets the value of each leaf. */
json_t *call_arguments(const struct plan_call *call, const struct override *override, json_t *sent);
/* The params around `arguments`, which it takes over. */
json_t *call_wrap(const struct plan_entry *entry, json_t *arguments,
                  const struct override *override);

/* values.c: a new array, never empty, of what to try in a leaf, the likeliest first. */
json_t *values_for(const struct plan_call *call, const struct param *leaf);

/* Outside a lab, a call that may change things gets only values that we made up. */
bool values_must_be_ours(const struct plan_call *call);

/* paths.c: recipes for names that no call has used. `plant` is "file", "folder" or "". */
json_t *fresh_recipe(const char *before, const char *after, const char *plant);
json_t *fresh_value(struct plan *plan, const json_t *recipe);
void paths_suggest(const struct plan_call *call, const struct param *leaf, json_t *values);
/* sample.c: a string that should match; `stretch` is how often to take each open repeat. */
NEVER_NULL char *pattern_sample(const char *pattern, unsigned stretch);
/* lessons.c: changes the call and the tree by what an error says. False if it says nothing new. */
bool lessons_learn(struct plan_call *call, const char *text);
bool lessons_asks_for_more(const char *text);
bool lessons_guess_parameters(struct plan_call *call);
/* The same, for the leaf that the error is about: it may get hints, options or another role. */
void lessons_learn_about(struct plan_call *call, struct param *leaf, const char *text);

/* search.c: the request for the call's next attempt, then what came of it. */
json_t *search_next(struct plan_call *call);
void search_judge(struct plan_call *call, const struct plan_request *request);
/* Gives a failed call a few more attempts, now that other tools have run. */
void search_reopen(struct plan_call *call);
/* Gives a failed variant of a call that works another try, with that call's values. */
void search_retry(struct plan_call *call);
/* Makes a call that has worked prove itself again. */
void search_forget(struct plan_call *call);
/* Makes it name what our calls have made last, without sending it. */
void search_take_spares(struct plan_call *call);

/* plan.c: makes the fields of an elicitation form parameters of the entry. */
void call_add_form(struct plan_call *call, const json_t *schema);
/* follow.c */
void follow_ups_link(struct plan *plan);

#endif
