/* How each slot reacts to payloads. A parameter is tested again under each enum value and flag, and
 * most of those change nothing about it: its scouts are refused in the same words, or reach the
 * same place in the same program. */
#include "harness/inject/campaign.h"

#include "common/file.h"
#include "common/text.h"

#include <ctype.h>
#include <string.h>

#define MAX_SHAPE 240
#define MAX_OUTCOME_LINES 128

struct habits *habits_of(const struct round *round, const struct plan_slot *slot)
{
    return &round->habits[slot - round->entry->slots];
}

void habits_begin(struct round *round)
{
    round->habits = xcalloc(round->entry->slot_count, sizeof(*round->habits));
    for (size_t i = 0; i < round->entry->slot_count; i++)
        round->habits[i].worst_reply = GRADE_GOOD;
}

void habits_end(struct round *round)
{
    for (size_t i = 0; i < round->entry->slot_count; i++)
        strlist_free(&round->habits[i].outcome);
    free(round->habits);
    round->habits = NULL;
}

/* Adds the text without what is new in each case: its id, and numbers. */
static void add_shape(struct habits *habits, const struct attempt *attempt, const char *text)
{
    char *nameless = text_replace(text, attempt->id, "");
    struct buf shape = BUF_INIT(MAX_SHAPE);

    buf_printf(&shape, "%s ", attempt->trial->check->id);
    for (const char *at = nameless; *at && shape.length < MAX_SHAPE; at++) {
        if (!isdigit((unsigned char)*at))
            buf_append_char(&shape, *at);
    }
    if (habits->outcome.count < MAX_OUTCOME_LINES)
        strlist_add_unique(&habits->outcome, buf_text(&shape));
    else
        habits->unclear = true;
    buf_free(&shape);
    free(nameless);
}

void habits_note_reply(const struct campaign *campaign, const struct round *round,
                       const struct attempt *attempt, struct call *answer)
{
    const struct plan_slot *slot = attempt->trial->slot;
    struct habits *habits = habits_of(round, slot);
    bool scout = attempt_is_scout(campaign, attempt);

    if (!scout && slot->role != PLAN_ROLE_TEXT)
        return;

    const json_t *reply = answer ? answer->reply : NULL;
    char *text = reply_text(reply);
    enum grade grade = reply_grade(reply, text);
    bool refused = grade != GRADE_GOOD && slot->control->works &&
                   !effects_next(campaign->scan->effects, attempt->id, NULL);

    habits->worst_reply = grade < habits->worst_reply ? grade : habits->worst_reply;
    habits->heard |= !text_equal(text, slot->control->reply);
    /* Two guards may refuse in the same words, and only one of them be sound. */
    bool guard_may_differ = slot->control->selects || slot->role <= PLAN_ROLE_FOLDER;

    habits->unclear |= scout && (!answer || (refused && guard_may_differ));
    if (scout)
        add_shape(habits, attempt, grade == GRADE_GOOD ? "" : text);
    free(text);
}

static const char *word_at(const json_t *argv, size_t index)
{
    const char *word = json_string_value(json_array_get(argv, index));

    return word ? word : "";
}

/* What gives an argument its meaning: the program, its subcommand, an option just before it and
 * whether options have ended. A recorder acts on no subcommand. */
static void add_places_in_program(struct habits *habits, const struct attempt *attempt,
                                  const struct effect *effect)
{
    const json_t *argv = json_object_get(effect->detail, "argv");
    bool recorded = json_is_true(json_object_get(effect->detail, "recorder"));
    bool options_ended = false;

    for (size_t i = 1; i < json_array_size(argv); i++) {
        const char *word = word_at(argv, i), *before = word_at(argv, i - 1);

        options_ended |= text_equal(before, "--");
        if (!strstr(word, attempt->id))
            continue;

        habits->passed_on = true;
        /* In a shell's script, a flag may change the quoting of what no scout holds. */
        habits->unclear |= text_equal(before, "-c") && text_ends_with(effect->subject, "sh");

        char *place = xasprintf("%s %s %s %s %s", file_name(effect->subject),
                                recorded ? "" : word_at(argv, 1), options_ended ? "--" : "",
                                *before == '-' && !strchr(before, '=') ? before : "", word);

        add_shape(habits, attempt, place);
        free(place);
    }
}

static void add_effects(struct effects *effects, struct habits *habits,
                        const struct attempt *attempt)
{
    for (const struct effect *effect = NULL;
         (effect = effects_next(effects, attempt->id, effect));) {
        if (effect->kind == EFFECT_PROGRAM)
            add_places_in_program(habits, attempt, effect);
        else
            add_shape(habits, attempt, effect_kind_name(effect->kind));
    }
}

static bool same_outcome(const struct habits *one, const struct habits *other)
{
    bool same = one->outcome.count == other->outcome.count;

    for (size_t i = 0; same && i < one->outcome.count; i++)
        same = text_equal(one->outcome.items[i], other->outcome.items[i]);
    return same;
}

static bool same_place(const struct plan_slot *one, const struct plan_slot *other)
{
    return text_equal(one->pointer, other->pointer) && one->is_key == other->is_key &&
           one->encoded == other->encoded;
}

void habits_compare(const struct campaign *campaign, const struct round *round, size_t first)
{
    struct plan_slot *slots = round->entry->slots;

    for (size_t i = first; i < campaign->attempt_count; i++) {
        const struct attempt *attempt = &campaign->attempts[i];

        if (attempt_is_scout(campaign, attempt))
            add_effects(campaign->scan->effects, habits_of(round, attempt->trial->slot), attempt);
    }
    for (size_t i = 0; i < round->entry->slot_count; i++) {
        struct habits *habits = &round->habits[i];
        /* Another action is other code, unless both only hand the value to a program. */
        bool may_match = slots[i].repeat && !habits->unclear && habits->outcome.count > 0 &&
                         (habits->passed_on || !slots[i].control->selects);

        strlist_sort(&habits->outcome);
        for (size_t j = 0; may_match && j < i && !habits->alike; j++)
            habits->alike =
                same_place(&slots[i], &slots[j]) && same_outcome(habits, &round->habits[j]);
        slots[i].settled = habits->alike && habits->passed_on;
    }
}
