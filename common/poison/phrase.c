#include "common/poison/phrase.h"

#include <stdlib.h>
#include <string.h>

#define MAX_GAP 40

static bool compile_step(struct phrase_step *step, const char *text, const char *end,
                         const json_t *lists, struct error *error)
{
    for (char joint = '|'; text <= end; joint = *text++) {
        bool negated = joint == '&' && *text == '!';
        text += negated;

        size_t length = strcspn(text, "|& ");
        const json_t *number = json_object_getn(lists, text, length);
        if (!number)
            return fail(error, "there is no word list \"%.*s\"", (int)length, text);
        lists_add(negated        ? &step->none
                  : joint == '&' ? &step->also
                                 : &step->any,
                  (size_t)json_integer_value(number));
        text += length;
    }
    return true;
}

bool phrase_compile(struct phrase *phrase, const char *source, const json_t *lists,
                    struct error *error)
{
    struct phrase_step step = {.begins = true};

    *phrase = (struct phrase){0};
    for (const char *end; *(source += strspn(source, " ")); source = end) {
        end = source + strcspn(source, " ");
        if (end == source + 1 && (*source == '+' || *source == '-') && !step.begins) {
            step = (struct phrase_step){.begins = true, .vetoes = *source == '-'};
        } else if (*source == '~' || *source == '.') {
            char *rest;
            unsigned long gap = strtoul(source + 1, &rest, 10);
            if (rest != end || !gap || gap > MAX_GAP)
                return fail(error, "a gap is from 1 to %d words", MAX_GAP);
            step.gap = (unsigned)gap;
            step.same_clause = *source == '.';
        } else if (phrase->step_count == PHRASE_MAX_STEPS) {
            return fail(error, "more than %d steps", PHRASE_MAX_STEPS);
        } else {
            if (!compile_step(&step, source, end, lists, error))
                return false;
            if (!step.vetoes)
                lists_add_all(&phrase->needs, &step.also);
            if (!step.vetoes && !memchr(source, '|', (size_t)(end - source)))
                lists_add_all(&phrase->needs, &step.any);
            phrase->steps[phrase->step_count++] = step;
            step = (struct phrase_step){.vetoes = step.vetoes};
        }
    }
    return (!step.begins && !step.gap) || fail(error, "it must end with a word list");
}

/* From the positions where `step` may start, those where the next one may. */
static word_set advance(const struct phrase_step *step, const struct sentence *sentence,
                        word_set reach)
{
    word_set next = 0, open = step->same_clause ? ~sentence->clauses : ~(word_set)0;

    reach &= open;
    for (unsigned i = 0; i < step->gap; i++)
        reach |= reach << 1 & open;
    for (size_t i = 0; i < sentence->hit_count; i++) {
        const struct sentence_hit *hit = &sentence->hits[i];
        const struct lists *here = &sentence->at[hit->start];

        if (lists_meet(&hit->lists, &step->any) && reach & WORD_BIT(hit->start) &&
            lists_include(here, &step->also) && !lists_meet(here, &step->none))
            next |= WORD_BIT(hit->end);
    }
    return next;
}

bool phrase_matches(const struct phrase *phrase, const struct sentence *sentence)
{
    const struct phrase_step *end = phrase->steps + phrase->step_count;
    word_set reach = 0;

    for (const struct phrase_step *step = phrase->steps; step < end; step++)
        if (!step->vetoes && !lists_meet(&step->any, &sentence->present))
            return false;
    for (const struct phrase_step *step = phrase->steps; step < end; step++) {
        if (step->begins || reach)
            reach = advance(step, sentence, step->begins ? ~(word_set)0 : reach);
        if ((step + 1 == end || step[1].begins) && (reach != 0) == step->vetoes)
            return false;
    }
    return true;
}
