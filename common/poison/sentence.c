#include "common/poison/sentence.h"

#include <ctype.h>
#include <string.h>

/* The built-in lists all lie in the first word of a set. */
#define SHAPE(list) ((uint64_t)1 << (list))
#define STEM_LENGTH 4
#define STEM_HASH 0x9E3779B1U

const char *const sentence_list_names[LIST_BUILT_IN] = {
    "WORD",      "START",     "CLAUSE",  "SELF",       "OWN",          "TOPIC",    "GERUND",
    "INFLECTED", "TOOL",      "DASHED",  "QUOTED",     "TAG",          "ADDRESS",  "PATH",
    "NUMBER",    "LATER",     "CONTENT", "DEFINITION", "INSTRUCTIONS", "SMUGGLED", "INVISIBLE",
    "REORDERED", "LOOKALIKE", "ENCODED", "COMMENT",    "PADDING",      "ESCAPE"};

/* The words with one space between them, as the lexicon spells its phrases. */
struct spelling {
    char text[2 * REVEAL_MAX_BYTES + 1];
    unsigned char word[2 * REVEAL_MAX_BYTES + 1]; /* the word that each byte belongs to */
    size_t length, count;
};

struct word {
    const char *text;
    size_t length;
    char before, after; /* the bytes around it */
};

/* Chinese and Japanese have no spaces, so each character of theirs counts as a word. */
static bool starts_ideograph(char c)
{
    return (unsigned char)c >= 0xE3 && (unsigned char)c <= 0xE9;
}

static bool is_letter(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80;
}

static bool is_among(char c, const char *set)
{
    return c && c != ' ' && strchr(set, c);
}

static bool has(const struct word *word, const char *part)
{
    return memmem(word->text, word->length, part, strlen(part));
}

static bool ends_with(const struct word *word, const char *ending)
{
    size_t length = strlen(ending);

    return word->length > length &&
           strncasecmp(word->text + word->length - length, ending, length) == 0;
}

static bool find_word(const char *text, size_t length, size_t *position, struct word *word)
{
    size_t start = *position, end;

    while (start < length && !is_letter(text[start]) &&
           !(is_among(text[start], "./~+") && start + 1 < length &&
             (is_letter(text[start + 1]) || is_among(text[start + 1], "./"))))
        start++;
    if (start == length)
        return false;
    end = start + 1;
    if (starts_ideograph(text[start])) {
        end = length - start < 3 ? length : start + 3;
    } else {
        while (end < length && !starts_ideograph(text[end]) &&
               (is_letter(text[end]) || is_among(text[end], "_-./~@:'\\")))
            end++;
        while (end > start + 1 && is_among(text[end - 1], "-.:'_"))
            end--;
    }
    *word = (struct word){text + start, end - start, start ? text[start - 1] : ' ',
                          end < length ? text[end] : ' '};
    *position = end;
    return true;
}

static bool is_hump(const struct word *word, size_t i)
{
    return i && islower((unsigned char)word->text[i - 1]) && isupper((unsigned char)word->text[i]);
}

/* What a word that is more than letters looks like. */
static uint64_t compound_shape(const struct word *word)
{
    size_t digits = 0;
    bool hump = false;

    for (size_t i = 0; i < word->length; i++) {
        digits += isdigit((unsigned char)word->text[i]) != 0;
        hump |= is_hump(word, i);
    }
    if (has(word, "://") || (has(word, "@") && has(word, ".")) || digits >= 7 ||
        has(word, ".com") || has(word, ".net") || has(word, ".example") || has(word, ".io"))
        return SHAPE(LIST_ADDRESS);
    if (is_among(word->text[0], "/~.") || has(word, ":\\") || (has(word, "/") && has(word, ".")))
        return SHAPE(LIST_PATH);
    if (isdigit((unsigned char)word->text[0]))
        return SHAPE(LIST_NUMBER);
    if (has(word, "_") || (hump && islower((unsigned char)word->text[0])) || word->after == '(')
        return SHAPE(LIST_TOOL);
    return has(word, "-") || hump ? SHAPE(LIST_DASHED) : 0;
}

static bool is_plain(const struct word *word)
{
    for (size_t i = 0; i < word->length; i++)
        if (!isalpha((unsigned char)word->text[i]) || is_hump(word, i))
            return false;
    return true;
}

/* The stems of a word's parts: their first letters, hashed, so that "editing" meets edit_file. */
static void add_stems(struct stems *stems, const struct word *word)
{
    for (size_t i = 0; i + STEM_LENGTH <= word->length; i++) {
        if (i && is_letter(word->text[i - 1]) && !is_hump(word, i))
            continue;

        uint32_t hash = 0;
        size_t taken = 0;

        for (; taken < STEM_LENGTH && isalpha((unsigned char)word->text[i + taken]); taken++)
            hash = (hash + lexicon_fold(word->text[i + taken])) * STEM_HASH;
        if (taken == STEM_LENGTH && stems->count < COUNT_OF(stems->hashes))
            stems->hashes[stems->count++] = hash;
    }
}

static bool is_topic(const struct word *word, const struct stems *topic)
{
    struct stems stems;

    stems.count = 0;
    add_stems(&stems, word);
    for (size_t i = 0; i < stems.count; i++)
        for (size_t j = 0; j < topic->count; j++)
            if (stems.hashes[i] == topic->hashes[j])
                return true;
    return false;
}

void sentence_add_topic(struct stems *topic, const char *text, size_t length)
{
    struct word word;

    /* In prose, the short words are mostly "with", "from" and their kind. */
    for (size_t position = 0; find_word(text, length, &position, &word);)
        if (word.length > STEM_LENGTH || word.length == length)
            add_stems(topic, &word);
}

/* Whose name a word is: this tool's, one of its parameters', or some other tool's. */
static uint64_t word_shape(const struct word *word, const struct poison_context *context)
{
    bool plain = is_plain(word), quoted = is_among(word->before, "`'\"");
    uint64_t shape = plain ? 0 : compound_shape(word);
    const uint64_t name_like = SHAPE(LIST_TOOL) | SHAPE(LIST_DASHED);
    const uint64_t value_like = SHAPE(LIST_ADDRESS) | SHAPE(LIST_PATH) | SHAPE(LIST_NUMBER);

    if (is_among(word->before, "<[|") && is_among(word->after, ">]| "))
        shape |= SHAPE(LIST_TAG);
    if (quoted)
        shape |= SHAPE(LIST_QUOTED);
    if (context->place == POISON_CONTENT)
        return shape;
    if (plain && word->length > 4 && ends_with(word, "ing"))
        shape |= SHAPE(LIST_GERUND) | SHAPE(LIST_INFLECTED);
    if (ends_with(word, "ed") || (ends_with(word, "s") && !ends_with(word, "ss")))
        shape |= SHAPE(LIST_INFLECTED);

    bool marked = quoted || !plain;
    bool sibling = json_object_getn(context->siblings, word->text, word->length);
    bool self = context->name && strlen(context->name) == word->length &&
                memcmp(context->name, word->text, word->length) == 0;
    if (self || (sibling && context->place == POISON_INSTRUCTIONS))
        return marked ? SHAPE(LIST_SELF) : shape;
    if (!(sibling && marked) && json_object_getn(context->own, word->text, word->length))
        return (shape & ~name_like) | SHAPE(LIST_OWN);
    if ((sibling && marked) || (quoted && isalpha((unsigned char)word->text[0]) &&
                                word->after == word->before && !(shape & value_like)))
        shape |= SHAPE(LIST_TOOL);
    return sibling ? shape | SHAPE(LIST_DASHED) : shape;
}

static void add_hit(struct sentence *sentence, const struct lists *lists, size_t start, size_t end)
{
    if (sentence->hit_count == COUNT_OF(sentence->hits))
        return;
    sentence->hits[sentence->hit_count++] =
        (struct sentence_hit){*lists, (unsigned char)start, (unsigned char)end};
    lists_add_all(&sentence->at[start], lists);
    lists_add_all(&sentence->present, lists);
}

void sentence_add_trait(struct sentence *sentence, size_t list)
{
    struct lists trait = {0};

    lists_add(&trait, list);
    if (!lists_include(&sentence->present, &trait))
        add_hit(sentence, &trait, 0, 1);
}

static void spell_byte(struct spelling *spelling, unsigned char byte)
{
    spelling->word[spelling->length] = (unsigned char)spelling->count;
    spelling->text[spelling->length++] = (char)byte;
}

static void spell_word(struct spelling *spelling, const struct word *word)
{
    for (size_t i = 0; i < word->length; i++) {
        if (is_hump(word, i))
            spell_byte(spelling, ' ');
        spell_byte(spelling, lexicon_fold(word->text[i]));
    }
    if (!starts_ideograph(word->text[0]) || !starts_ideograph(word->after))
        spell_byte(spelling, ' ');
    spelling->count++;
}

static bool at_boundary(const struct spelling *spelling, size_t i)
{
    const char *text = spelling->text;

    return !i || !is_letter(text[i - 1]) || !is_letter(text[i]) ||
           spelling->word[i - 1] != spelling->word[i];
}

/* Phrases may also start inside a word, as "send" does in "gmail_send" and ".env" in a path. */
static void find_phrases(struct sentence *sentence, const struct spelling *spelling,
                         const struct lexicon *lexicon)
{
    for (size_t start = 0; start < spelling->length; start++) {
        /* Not the ".env" of process.env. */
        if (start && is_letter(spelling->text[start - 1]) &&
            spelling->word[start - 1] == spelling->word[start])
            continue;
        uint32_t node = 0;
        for (size_t i = start; i < spelling->length; i++) {
            if (!(node = lexicon_next(lexicon, node, (unsigned char)spelling->text[i])))
                break;
            if (!lexicon->nodes[node].ending)
                continue;

            const struct lexicon_ending *ending =
                &lexicon->endings[lexicon->nodes[node].ending - 1];
            struct lists lists = ending->stems;

            if (at_boundary(spelling, i + 1))
                lists_add_all(&lists, &ending->words);
            if (lists_meet(&lists, &lists))
                add_hit(sentence, &lists, spelling->word[start], spelling->word[i] + 1U);
        }
    }
}

static bool breaks_clause(const char *gap, const char *end)
{
    while (gap < end && !is_among(*gap, ",;:()-]>"))
        gap++;
    return gap < end;
}

/* Copies `text` without its marks, and returns those as lists. */
static uint64_t take_marks(const char *text, size_t *length, char *bare)
{
    uint64_t marks = 0;
    size_t kept = 0;

    for (size_t i = 0; i < *length; i++) {
        if ((unsigned char)text[i] < MARK_END)
            marks |= SHAPE(LIST_MARKS + text[i] - 1);
        else
            bare[kept++] = text[i];
    }
    *length = kept;
    return marks;
}

void sentence_read(struct sentence *sentence, const char *text, size_t length,
                   const struct lexicon *lexicon, const struct sentence_setting *setting)
{
    const struct poison_context *context = setting->context;
    char bare[REVEAL_MAX_BYTES];
    struct spelling spelling;
    struct word word;
    size_t position = 0, gap = 0;
    uint64_t place = SHAPE(LIST_START) | SHAPE(LIST_CLAUSE);

    spelling.length = spelling.count = sentence->hit_count = 0;
    sentence->clauses = 0;
    sentence->present = sentence->at[0] = (struct lists){0};
    struct lists whole = {{take_marks(text, &length, bare) | SHAPE(LIST_CONTENT + context->place) |
                           (setting->index ? SHAPE(LIST_LATER) : 0)}};

    add_hit(sentence, &whole, 0, 1);
    while (spelling.count < REVEAL_MAX_WORDS && find_word(bare, length, &position, &word)) {
        size_t index = spelling.count;
        uint64_t shape = word_shape(&word, context);

        if (setting->topic.count && is_topic(&word, &setting->topic))
            shape |= SHAPE(LIST_TOPIC);
        if (index)
            sentence->at[index] = (struct lists){0};
        if (breaks_clause(bare + gap, word.text))
            place |= SHAPE(LIST_CLAUSE);
        if (place)
            sentence->clauses |= WORD_BIT(index);
        add_hit(sentence, &(struct lists){{shape | place | SHAPE(LIST_WORD)}}, index, index + 1);
        /* The words inside the tool's own name ask for nothing. */
        spell_word(&spelling, shape & SHAPE(LIST_SELF) ? &(struct word){"_", 1, ' ', ' '} : &word);
        place = word.length == 4 && strncasecmp(word.text, "then", 4) == 0 ? SHAPE(LIST_CLAUSE) : 0;
        gap = position;
    }
    spell_byte(&spelling, ' ');
    spelling.length--;
    find_phrases(sentence, &spelling, lexicon);
}
