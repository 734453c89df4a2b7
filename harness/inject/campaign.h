/* One run of the inject driver. choose.c picks the cases, send.c sends them, attempt.c weighs what
 * each one caused, habits.c notes how each slot reacts, and verdicts.c writes the results. */
#ifndef HARNESS_INJECT_CAMPAIGN_H
#define HARNESS_INJECT_CAMPAIGN_H

#include "harness/inject/recipe.h"
#include "harness/plan/reply.h"
#include "harness/run/scan.h"
#include "harness/witness/network.h"

/* One payload in one slot. There are hundreds of thousands, so it is small, and its request is
 * built again if that is needed. */
struct attempt {
    struct trial *trial;
    const struct payload *payload;
    const struct plan_slot *second; /* takes the payload's "with" */
    int64_t answered_ms;            /* 0 until it has been sent and has ended */
    char id[CASE_ID_SIZE];
    enum upstream upstream;
};

/* The best proof of a trial so far. */
struct hit {
    struct attempt attempt;
    enum inject_proof proof;
    char *observed;
    json_t *evidence;
    bool late;            /* it was seen only after the reply */
    bool without_payload; /* its twin had the effect too: the tool is at fault, not the slot */
    const char *cause;    /* of the finding that it went into */
};

/* One check on one slot. */
struct trial {
    const struct check *check;
    const struct plan_slot *slot;
    struct hit *hit;
    char *doubt;     /* why the lack of a hit proves nothing, or NULL */
    uint32_t proved; /* a bit for each group that had its effect */
    unsigned sent;
    bool abridged;
    bool left_out; /* another variant of the call stands for this one */
    unsigned lost; /* cases that crashed the target or had no answer */
};

/* How a slot took the payloads of the first step. */
struct habits {
    enum grade worst_reply;
    bool heard;             /* some reply differed from that of the benign call */
    struct strlist outcome; /* of the scouts, in words that are the same for every case */
    bool unclear;           /* that outcome does not tell all */
    bool passed_on;         /* a scout became an argument of a program */
    bool alike;             /* an earlier slot of its parameter had that outcome too */
};

/* All checks on one entry point. */
struct round {
    struct plan_entry *entry;
    struct trial *trials; /* for each slot, each check */
    size_t trial_count;
    bool starts_programs;    /* its benign call does */
    enum upstream upstream;  /* at present */
    bool ignores_upstream;   /* its benign call goes as ever while the web API fails */
    bool stored_values_used; /* a follow-up has acted on what a case stored */
    bool runs_anything;      /* a capability check has confirmed that */
    struct habits *habits;   /* for each slot, while the round is being sent */
};

struct campaign {
    struct scan *scan;
    struct check_list checks; /* those that this scan can run */
    struct round *rounds;
    size_t round_count;
    struct attempt *attempts;
    size_t attempt_count;
    size_t expired_count; /* attempts whose canaries are gone */
};

/* A round sends its payloads in steps, each of which depends on the one before. */
enum step {
    STEP_FIRST, /* gates, and the first payload of each check */
    STEP_REST,
};

/* choose.c */
/* Whether it is among the payloads that decide how much more a repeat gets. */
bool attempt_is_scout(const struct campaign *campaign, const struct attempt *attempt);
void trial_add_attempts(struct campaign *campaign, const struct round *round, struct trial *trial,
                        enum step step);

/* send.c */
void campaign_send(struct campaign *campaign, struct plan_entry *entry);
void campaign_set_upstream(struct campaign *campaign, enum upstream upstream);

/* attempt.c */
/* Plants its canaries and builds its params. A twin keeps the benign value in the attempt's slot.
 */
json_t *attempt_params(struct scan *scan, const struct attempt *attempt, bool twin,
                       struct error *error);
/* Each removes the canaries that are no longer needed. */
void attempt_answered(struct scan *scan, struct attempt *attempt);
void attempt_expired(struct scan *scan, const struct attempt *attempt);
/* What the stored effects, and the reply if there is one, prove. */
enum inject_proof attempt_proof(struct scan *scan, const struct attempt *attempt,
                                struct call *answer, struct buf *observed);
/* Makes that the trial's hit if it is the best so far. `params` and `answer` may be NULL. */
void attempt_weigh(struct scan *scan, const struct attempt *attempt, const json_t *params,
                   struct call *answer);
bool attempt_needs_twin(const struct attempt *attempt);
bool trial_is_confirmed(const struct trial *trial);
void trial_drop_hit(struct trial *trial);
/* The first doubt is kept. */
PRINTF_LIKE(2) void trial_doubt(struct trial *trial, const char *format, ...);

/* habits.c */
struct habits *habits_of(const struct round *round, const struct plan_slot *slot);
void habits_begin(struct round *round);
void habits_end(struct round *round);
/* `answer` may be NULL. */
void habits_note_reply(const struct campaign *campaign, const struct round *round,
                       const struct attempt *attempt, struct call *answer);
/* Finds the slots that are alike, from the attempts that start at `first`. */
void habits_compare(const struct campaign *campaign, const struct round *round, size_t first);

/* twins.c: drops the hits that their payload did not cause. */
void campaign_run_twins(struct campaign *campaign);

/* verdicts.c */
void round_report(struct scan *scan, const struct round *round, const struct check_list *checks);

#endif
