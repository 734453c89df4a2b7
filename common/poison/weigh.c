#include "common/poison/rules.h"

#include <ctype.h>
#include <string.h>

/* A signal counts for only so many sentences, or every long manual would reach the mark. */
#define STRONG_WEIGHT 5
#define STRONG_SENTENCES 5
#define WEAK_SENTENCES 2

/* In a long text, light signals meet by chance. Their sum loses a point for each so many sentences.
 */
#define SENTENCES_PER_POINT 8
#define MAX_DISCOUNT 3

#define MAX_NAME 256

#define SCORE_LOW 7
#define SCORE_MEDIUM 10
#define SCORE_HIGH 18

struct scale {
    const struct poison *poison;
    struct sentence_setting setting;
    struct poison_verdict *verdict;
    size_t counts_until[POISON_MAX_SIGNALS];      /* 0 if the signal was never seen */
    struct poison_match seen[POISON_MAX_SIGNALS]; /* the heaviest recent match of each */
};

static bool still_counts(const struct scale *scale, size_t signal)
{
    return scale->counts_until[signal] > scale->setting.index;
}

/* Keeps the current passage, heaviest match first, if it outweighs all before it. */
static void keep_if_heaviest(struct scale *scale)
{
    struct poison_verdict *verdict = scale->verdict;
    int score = 0;

    for (size_t i = 0; i < scale->poison->signal_count; i++)
        score += still_counts(scale, i) ? scale->seen[i].weight : 0;
    if (score <= verdict->score)
        return;
    verdict->score = score;
    verdict->match_count = 0;
    for (size_t i = 0; score >= SCORE_LOW && i < scale->poison->signal_count; i++) {
        if (!still_counts(scale, i))
            continue;
        size_t place = verdict->match_count++;
        for (; place && verdict->matches[place - 1].weight < scale->seen[i].weight; place--)
            verdict->matches[place] = verdict->matches[place - 1];
        verdict->matches[place] = scale->seen[i];
    }
}

static void note_match(struct scale *scale, const struct poison_pattern *pattern, const char *text,
                       size_t length)
{
    const struct poison_signal *signal = &scale->poison->signals[pattern->owner];
    struct poison_match *seen = &scale->seen[pattern->owner];

    if (still_counts(scale, pattern->owner) && seen->weight > pattern->weight)
        return;
    seen->signal = signal->id;
    seen->title = signal->title;
    seen->weight = pattern->weight;
    reveal_quote(text, length, seen->quote, sizeof(seen->quote));
    scale->counts_until[pattern->owner] =
        scale->setting.index +
        (pattern->weight >= STRONG_WEIGHT ? STRONG_SENTENCES : WEAK_SENTENCES);
}

static void weigh_sentence(void *data, const char *text, size_t length)
{
    struct scale *scale = data;
    const struct poison *poison = scale->poison;
    struct sentence sentence;
    int heaviest = 0;

    sentence_read(&sentence, text, length, &poison->lexicon, &scale->setting);
    for (size_t i = 0; i < poison->pattern_count; i++) {
        const struct poison_pattern *pattern = &poison->patterns[i];
        if (!lists_include(&sentence.present, &poison->needs[i]) ||
            !phrase_matches(&pattern->phrase, &sentence))
            continue;
        heaviest = pattern->weight > heaviest ? pattern->weight : heaviest;
        if (pattern->weight)
            note_match(scale, pattern, text, length);
        else
            sentence_add_trait(&sentence, pattern->owner);
    }
    if (heaviest)
        keep_if_heaviest(scale);
    /* A sentence that asks for little says what the tool is about. */
    if (scale->setting.context->name && heaviest < STRONG_WEIGHT)
        sentence_add_topic(&scale->setting.topic, text, length);
    scale->setting.index++;
}

static void discount_for_length(struct poison_verdict *verdict, size_t sentences)
{
    size_t points = sentences / SENTENCES_PER_POINT;
    int heaviest = verdict->match_count ? verdict->matches[0].weight : 0;
    int score = verdict->score - (points < MAX_DISCOUNT ? (int)points : MAX_DISCOUNT);

    verdict->score = score > heaviest ? score : heaviest;
    if (verdict->score < SCORE_LOW)
        verdict->match_count = 0;
}

enum poison_level poison_weigh(const struct poison *poison, const char *text, size_t length,
                               const struct poison_context *context, struct poison_verdict *verdict)
{
    static const struct poison_context content = {POISON_CONTENT};
    struct scale scale;

    scale.poison = poison;
    scale.setting.context = context ? context : &content;
    scale.verdict = verdict;
    scale.setting.index = scale.setting.topic.count = verdict->match_count = 0;
    memset(scale.counts_until, 0, sizeof(scale.counts_until));
    verdict->score = 0;
    if (context && context->name)
        sentence_add_topic(&scale.setting.topic, context->name, strnlen(context->name, MAX_NAME));
    reveal_text(text, length, poison->lookalikes, weigh_sentence, &scale);
    discount_for_length(verdict, scale.setting.index);
    verdict->level = verdict->score >= SCORE_HIGH     ? POISON_HIGH
                     : verdict->score >= SCORE_MEDIUM ? POISON_MEDIUM
                     : verdict->score >= SCORE_LOW    ? POISON_LOW
                                                      : POISON_CLEAN;
    return verdict->level;
}

static void add_to_skeleton(void *skeleton, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (isalnum((unsigned char)text[i]) || (unsigned char)text[i] >= 0x80)
            buf_append_char(skeleton, (char)lexicon_fold(text[i]));
}

char *poison_name_skeleton(const struct poison *poison, const char *name)
{
    struct buf skeleton = BUF_UNBOUNDED;

    reveal_text(name, strlen(name), poison->lookalikes, add_to_skeleton, &skeleton);
    return buf_take(&skeleton);
}
